//! What an error tells a program, and how it converts to other errors.

use std::cell::Cell;
use std::error::Error as StdError;

use kernelbind::{Buffer, DriverError, Error, Resources, Result};
use kernelbind_tests::{alone, crash, mix, stream};

#[test]
#[ignore = "needs a CUDA driver"]
fn an_error_names_its_operation() -> Result<()> {
    let stream = stream();
    let (short, mut out) = (stream.zeros(1)?, stream.zeros(2)?);
    let error = mix::launch(&stream, (1, Some(&short), None, &mut out)).unwrap_err();
    let operation = error.operation().unwrap();
    assert_eq!(
        (operation.name(), operation.kernel()),
        ("launch", Some("mix"))
    );
    assert!(error.driver_error().is_none() && error.source().is_none());
    assert_eq!(short.try_slice(..2).unwrap_err().operation(), None);
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn the_drivers_error_is_the_source() {
    alone(|| {
        let stream = stream();
        crash::launch(&stream, (&mut stream.zeros(1)?,))?;
        let error = stream.synchronize().unwrap_err();
        let cause = error.driver_error().unwrap();
        assert!((700..720).contains(&cause.code()), "{cause}");
        assert_eq!(
            error.source().unwrap().downcast_ref::<DriverError>(),
            Some(&cause)
        );
        Ok(())
    });
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_failed_capture_converts_with_a_question_mark() -> Result<()> {
    #[derive(Resources)]
    struct NotSync {
        x: Buffer<u32>,
        #[resources(skip)]
        _steps: Cell<u32>,
    }

    let stream = stream();
    let owned = || -> anyhow::Result<()> {
        let resources = NotSync {
            x: stream.zeros(1)?,
            _steps: Cell::new(0),
        };
        stream.capture(resources, |held, stream| stream.download(&held.x).map(drop))?;
        Ok(())
    };
    let boxed = || -> Result<(), Box<dyn StdError + Send + Sync>> {
        stream.capture((), |(), stream| stream.synchronize())?;
        Ok(())
    };
    let mut x = stream.zeros::<u32>(1)?;
    let mut borrowed = || -> anyhow::Result<()> {
        stream.try_capture(&mut x, |x, stream| {
            stream.download(x)?;
            anyhow::Ok(())
        })?;
        Ok(())
    };
    assert!(
        owned()
            .unwrap_err()
            .to_string()
            .starts_with("download: cannot be captured")
    );
    assert!(
        boxed()
            .unwrap_err()
            .to_string()
            .starts_with("synchronize: cannot be captured")
    );
    let error = borrowed().unwrap_err();
    assert!(matches!(
        error.downcast_ref(),
        Some(Error::InCapture { .. })
    ));
    Ok(())
}
