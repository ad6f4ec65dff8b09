//! The checks that a declaration asks for. Each takes an expression's text, for the error, and
//! its value, which is `None` if its arithmetic failed.

use super::bounded;
use super::kernel::Kernel;
use super::pointer::Pointer;
use crate::error::{Error, Result, fail};

impl Kernel {
    /// The value that an expression gives to `target`.
    #[inline(always)]
    fn value<T>(
        &self,
        target: &'static str,
        expression: &'static str,
        value: Option<T>,
    ) -> Result<T> {
        match value {
            Some(value) => Ok(value),
            None => self.no_value(target, expression),
        }
    }

    /// The error of an expression that gives `target` no value.
    #[inline(always)]
    pub fn no_value<T>(&self, target: &'static str, expression: &'static str) -> Result<T> {
        fail(Error::Arithmetic {
            operation: self.operation,
            target,
            expression,
        })
    }

    /// `#[len]`.
    #[inline(always)]
    pub fn check_len<'a>(
        &self,
        slice: &impl Pointer<'a>,
        argument: &'static str,
        expression: &'static str,
        needed: Option<u128>,
    ) -> Result<()> {
        let Some((_, found)) = slice.span() else {
            return Ok(());
        };
        let needed = self.value(argument, expression, needed)?;
        if needed > found as u128 {
            return fail(Error::TooShort {
                operation: self.operation,
                argument,
                expression,
                needed,
                found,
            });
        }
        Ok(())
    }

    /// The error of a `#[len]` for which [`bounded::shortfall`] found the slice wanting.
    #[inline(always)]
    pub fn too_short<T>(
        &self,
        argument: &'static str,
        expression: &'static str,
        bounded::Shortfall { needed, found }: bounded::Shortfall,
    ) -> Result<T> {
        let Some(needed) = bounded::length(needed) else {
            return self.no_value(argument, expression);
        };
        fail(Error::TooShort {
            operation: self.operation,
            argument,
            expression,
            needed,
            found,
        })
    }

    /// `#[align]`. An empty slice has nothing to misalign.
    #[inline(always)]
    pub fn check_align<'a>(
        &self,
        slice: &impl Pointer<'a>,
        argument: &'static str,
        expression: &'static str,
        needed: Option<u64>,
    ) -> Result<()> {
        let Some((address, 1..)) = slice.span() else {
            return Ok(());
        };
        let needed = self.value(
            argument,
            expression,
            needed.filter(|needed| needed.is_power_of_two()),
        )?;
        if address & (needed - 1) != 0 {
            return fail(Error::Misaligned {
                operation: self.operation,
                argument,
                needed,
                address,
            });
        }
        Ok(())
    }

    /// `requires`.
    #[inline(always)]
    pub fn require(&self, condition: &'static str, holds: Option<bool>) -> Result<()> {
        if self.value("requires", condition, holds)? {
            Ok(())
        } else {
            fail(Error::Requirement {
                operation: self.operation,
                condition,
            })
        }
    }
}
