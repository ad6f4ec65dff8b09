//! Keeps a value of the user's alive until queued work no longer needs it.

use std::mem::ManuallyDrop;

use super::background::{CLEANER, DESTROYER};
use super::{DeviceState, Outcome, StreamSlots, Watcher};
use crate::order::{Clock, EventLogs};

static WAITING: Watcher<Kept> = Watcher::new(&CLEANER, |kept, outcome| {
    if outcome == Outcome::Complete {
        kept.wait_for_next_use();
    }
});

/// The value is leaked unless its uses are shown to be over.
struct Kept {
    device: &'static DeviceState,
    uses: Clock,
    value: ManuallyDrop<Box<dyn Send>>,
}

impl Kept {
    fn wait_for_next_use(mut self) {
        self.uses.retain(|stamp| !StreamSlots.is_complete(stamp));
        if let Some(&stamp) = self.uses.stamps().first() {
            let _ = WAITING.watch(stamp, self);
        } else {
            DESTROYER.run(move || drop(now(self.device, ManuallyDrop::into_inner(self.value))));
        }
    }
}

/// Drops `value` on a background thread, once `uses` are complete.
pub fn later(device: &'static DeviceState, uses: Clock, value: Box<dyn Send>) {
    let kept = Kept {
        device,
        uses,
        value: ManuallyDrop::new(value),
    };
    kept.wait_for_next_use();
}

/// Drops `value` with the device's context current, since another library's drop may rely on that.
/// Whatever the drop does to the current context is undone.
///
/// Returns `value` if the driver refuses to push the context, as it does in a host function.
pub fn now<T>(device: &DeviceState, value: T) -> Result<(), T> {
    let Ok(_context) = device.context.push() else {
        return Err(value);
    };
    drop(value);
    Ok(())
}
