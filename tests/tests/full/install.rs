//! The installed program, outside the checkout.
