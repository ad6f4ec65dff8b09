//! The transformer against its reference on the CPU.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use kernelbind::CaptureOptions;
use kernelbind_examples::{Captured, Config, Decoder, State, Weights, reference};
use kernelbind_tests::{stream, streams};

/// The most that a logit may be off by.
const TOLERANCE: f64 = 1e-4;

const SHORT: Config = Config {
    context: 6,
    // Not the width of the query heads.
    width: 40,
    ..Config::TINY
};

#[test]
fn the_demos_sequence_varies_and_has_no_near_ties() -> Result<()> {
    let config = Config::TINY;
    let expected = reference(&Weights::seeded(config, 1), &[3, 14, 15])?;
    let different = BTreeSet::from_iter(&expected.tokens).len();
    assert!(different > config.context / 2, "{:?}", expected.tokens);
    assert!(expected.margin > 10.0 * TOLERANCE, "{}", expected.margin);
    Ok(())
}

#[test]
fn the_check_names_the_first_wrong_token() -> Result<()> {
    let expected = reference(&Weights::seeded(SHORT, 1), &[7, 8])?;
    let mut tokens = expected.tokens.clone();
    expected.check(&tokens)?;
    (tokens[1], tokens[4]) = (9, u32::MAX);
    let error = expected.check(&tokens).unwrap_err();
    assert_eq!(error.to_string(), "token 1 is 9, but the CPU has 8");
    assert!(expected.check(&expected.tokens[..3]).is_err());
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn both_decoders_give_the_cpus_tokens_and_logits_for_one_prompt_after_another() -> Result<()> {
    let [first, second] = streams();
    let host = Weights::seeded(SHORT, 2);
    let weights = Arc::new(host.try_map(|tensor| first.upload(tensor))?);
    let mut eager = State::new(&second, Arc::clone(&weights))?;
    let mut captured = Captured::new(&first, State::new(&first, weights)?, CaptureOptions::new())?;
    for (prompt, stream) in [(&[5, 511, 0][..], &first), (&[9], &second)] {
        let expected = reference(&host, prompt)?;
        assert!(expected.margin > 2.0 * TOLERANCE);
        for decoder in [&mut eager as &mut dyn Decoder, &mut captured] {
            expected.check(&decoder.generate(stream, prompt)?)?;
            let logits = stream.download(&decoder.state().logits)?;
            for (&found, expected) in logits.iter().zip(&expected.logits) {
                assert!(
                    (f64::from(found) - expected).abs() < TOLERANCE,
                    "{found} is not {expected}"
                );
            }
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a CUDA driver"]
fn a_bad_prompt_or_position_is_refused() -> Result<()> {
    let stream = stream();
    let weights = Weights::seeded(SHORT, 2).try_map(|tensor| stream.upload(tensor))?;
    let state = State::new(&stream, Arc::new(weights))?;
    let mut decoder = Captured::new(&stream, state, CaptureOptions::new())?;
    for (prompt, cause) in [
        (&[][..], "has 0 tokens"),
        (&[1; 7], "has 7 tokens"),
        (&[1, 512], "has token 512"),
    ] {
        let error = decoder.generate(&stream, prompt).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    let error = decoder.step(&stream, 6).unwrap_err().to_string();
    assert!(error.contains("position < cache.len() / width"), "{error}");
    Ok(())
}
