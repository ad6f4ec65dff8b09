"""Tensors go to the kernel and back behind slow kernels, and the host never waits."""

import collections
import faulthandler
import importlib.util
import unittest
from ctypes import c_void_p

import gpu_ops

from . import driver, libraries
from .capsules import Counted, wait_for

COUNT = 256
TRIPS = 1000
# The driver blocks the host once about a thousand operations are queued, so one gate cannot hold
# back every trip. Opening one does not wait for the work behind it.
TRIPS_PER_GATE = 20


class RoundTrips:
    @classmethod
    def setUpClass(cls):
        # A wait that holds the GIL would keep a gate's watchdog out too.
        faulthandler.dump_traceback_later(180, exit=True)
        cls.addClassCleanup(faulthandler.cancel_dump_traceback_later)
        cls.library = cls.Library()

    def trip(self, x, number, deletions):
        """Adds 1 to a tensor of one stream, and returns it on the other."""
        library, side = self.library, number % 2
        with library.on(side):
            driver.spin(library.handles[side], 200)
            # This reads the last result after a delay, and its deleter is called long before then.
            x = Counted(library.copy(x), deletions, ("input", number))
            result = gpu_ops.affine(x, 1.0, 1.0)
        with library.on(1 - side):
            return library.from_dlpack(Counted(result, deletions, ("result", number)))

    def warm_up(self):
        """Loads the kernels and fills the library's pools, either of which may wait for the GPU."""
        deletions = []
        for side in (0, 1):
            with self.library.on(side):
                x = self.library.upload([0.0] * COUNT)
                copies = [self.library.copy(x) for _ in range(TRIPS // 2)]
            y = self.trip(x, side, deletions)
            driver.call("cuCtxSynchronize")
            del x, y, copies
        wait_for(deletions, 4)

    def test_a_thousand_round_trips(self):
        self.warm_up()
        library, deletions = self.library, []
        with library.on(0):
            x = first = library.upload([float(i) for i in range(COUNT)])

        for start in range(0, TRIPS, TRIPS_PER_GATE):
            numbers = range(start, start + TRIPS_PER_GATE)
            with driver.Gate(library.handles[0]):
                for number in numbers:
                    x = self.trip(x, number, deletions)
                # The gate is on one stream, and only the hand-offs tie the other to it.
                self.assertFalse(driver.is_idle(library.handles[1]))
                early = {("input", number) for number in numbers} & set(deletions.copy())
                self.assertEqual(early, set())

        values = driver.download(library.address(x), COUNT)
        self.assertEqual(values, [float(i + TRIPS) for i in range(COUNT)])
        del x, first
        wait_for(deletions, 2 * TRIPS)
        once = {(kind, number): 1 for kind in ("input", "result") for number in range(TRIPS)}
        self.assertEqual(dict(collections.Counter(deletions)), once)

    def test_a_host_launcher_runs_between_the_librarys_streams(self):
        library = self.library
        with library.on(0):
            ones = library.upload([1.0] * COUNT)
            driver.spin(library.handles[0], 200)
            result = gpu_ops.cumsum(library.copy(ones))
        with library.on(1):
            y = library.copy(library.from_dlpack(result))
        driver.call("cuStreamSynchronize", c_void_p(library.handles[1]))
        values = driver.download(library.address(y), COUNT)
        self.assertEqual(values, [float(i + 1) for i in range(COUNT)])

    def test_the_gate_catches_a_host_that_waits(self):
        self.warm_up()
        handles = self.library.handles
        with self.library.on(0):
            x = self.library.upload([0.0] * COUNT)
        with (
            self.assertRaisesRegex(AssertionError, "the host waited"),
            driver.Gate(handles[0], patience=1),
        ):
            y = self.trip(x, 0, [])
            driver.call("cuStreamSynchronize", c_void_p(handles[1]))
        self.assertEqual(driver.download(self.library.address(y), COUNT), [1.0] * COUNT)


class WithTheDriverAlone(RoundTrips, unittest.TestCase):
    Library = libraries.Bare


@unittest.skipUnless(importlib.util.find_spec("torch"), "needs PyTorch")
class WithPyTorch(RoundTrips, unittest.TestCase):
    Library = libraries.Torch

    def test_shapes_and_offsets_carry_over(self):
        torch = self.library.torch
        x = torch.arange(24, dtype=torch.float32, device="cuda").reshape(2, 3, 4)
        for view in (x, x[1], x[1, 1:2], x[1, 2, 3], x[:0]):
            y = torch.from_dlpack(gpu_ops.affine(view, 2.0, 1.0))
            self.assertTrue(torch.equal(y, 2 * view + 1))

    def test_our_cub_scan_and_pytorchs_own_take_turns(self):
        torch = self.library.torch
        # The sums are small whole numbers, so they are exact in any order.
        x = (torch.arange(1 << 20, device="cuda") % 3 - 1).float()
        for _ in range(3):
            ours = torch.from_dlpack(gpu_ops.cumsum(x))
            self.assertTrue(torch.equal(ours, torch.cumsum(x, 0)))

    def test_unsuitable_tensors_are_refused(self):
        x = self.library.torch.zeros(2, 3, device="cuda")
        for bad, reason in (
            (x.t(), "not contiguous"),
            (x.double(), "dtype is float64"),
            (x.bfloat16(), "dtype is bfloat16"),
            (x.cpu(), "must be on a CUDA device"),
        ):
            with self.assertRaisesRegex(BufferError, reason):
                gpu_ops.affine(bad, 1.0, 0.0)


@unittest.skipUnless(importlib.util.find_spec("cupy"), "needs CuPy")
class WithCuPy(RoundTrips, unittest.TestCase):
    Library = libraries.CuPy
