//! An object is imported, and destroyed by the same apply.

use super::{Found, Scope, some_of};
use crate::phrase;

pub(super) fn find(scope: &Scope) -> Found {
    scope.each(|resource| {
        (resource.import.is_some() && resource.action.destroys()).then(|| {
            let mut message = phrase!("The existing object is imported, then destroyed by the same apply.");
            if !resource.forced_by.is_empty() {
                message.push(phrase!(" To keep it, make the code match its {}.", some_of(&resource.forced_by)));
            }
            message
        })
    })
}
