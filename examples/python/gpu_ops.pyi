from typing import Any, Protocol, final

class _SupportsDLPack(Protocol):
    def __dlpack__(self, *, stream: int | None = ...) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

@final
class Array:
    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any: ...
    def __dlpack_device__(self) -> tuple[int, int]: ...

def affine(x: _SupportsDLPack, a: float, b: float) -> Array: ...
def cumsum(x: _SupportsDLPack) -> Array: ...
