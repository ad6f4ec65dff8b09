//! A graph's resources, and what they lent last time.

use std::mem;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::loan_list::LoanList;
use super::resources::{Loans, Resources};

/// Loans are good while the resources stay borrowed. Until something reaches the resources again,
/// it is as if that borrow had never ended, so a launch need not visit thousands of buffers anew.
pub struct Held<R> {
    resources: R,
    loans: LoanList,
    /// Whether `loans` are those of `resources` alone, and nothing has reached the resources since.
    /// A shared reference counts too, since a buffer in a `Mutex` can be replaced through one.
    are_loans_current: AtomicBool,
}

impl<R> Held<R> {
    pub fn new(resources: R) -> Self {
        Self {
            resources,
            loans: LoanList::default(),
            are_loans_current: AtomicBool::new(false),
        }
    }

    #[inline]
    pub fn get(&self) -> &R {
        self.are_loans_current.store(false, Relaxed);
        &self.resources
    }

    #[inline]
    pub fn get_mut(&mut self) -> &mut R {
        *self.are_loans_current.get_mut() = false;
        &mut self.resources
    }

    pub fn map<S>(self, change: impl FnOnce(R) -> S) -> Held<S> {
        Held {
            loans: self.loans,
            ..Held::new(change(self.resources))
        }
    }

    pub fn into_inner(self) -> R {
        self.resources
    }
}

impl<R: Resources> Held<R> {
    /// What the resources lend. They stay borrowed for as long as the result.
    #[inline]
    pub fn loans(&mut self) -> &LoanList {
        if !*self.are_loans_current.get_mut() {
            self.loans = Loans::collect(&mut self.resources, mem::take(&mut self.loans));
            *self.are_loans_current.get_mut() = true;
        }
        &self.loans
    }

    /// What the resources and `more` lend.
    #[inline]
    pub fn loans_with<'a>(&'a mut self, more: &'a mut impl Resources) -> &'a LoanList {
        let list = mem::take(&mut self.loans);
        self.loans = Loans::collect(&mut (self.get_mut(), more), list);
        &self.loans
    }
}
