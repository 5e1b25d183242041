//! The crate's one pattern of options.

/// Declares a struct of options, each field followed by `= its default`. The struct gets `Default`
/// and a chainable setter named as each field, and can gain fields without breaking its users.
macro_rules! options {
    (
        $(#[$attribute:meta])*
        pub struct $name:ident $(<$lifetime:lifetime>)? {
            $($(#[doc = $doc:literal])+ pub $field:ident: $type:ty = $default:expr,)+
        }
    ) => {
        $(#[$attribute])*
        #[non_exhaustive]
        pub struct $name $(<$lifetime>)? {
            $($(#[doc = $doc])+ pub $field: $type,)+
        }

        impl $(<$lifetime>)? Default for $name $(<$lifetime>)? {
            fn default() -> Self {
                Self { $($field: $default,)+ }
            }
        }

        impl $(<$lifetime>)? $name $(<$lifetime>)? {
            $(
                $(#[doc = $doc])+
                #[must_use]
                pub fn $field(mut self, $field: $type) -> Self {
                    self.$field = $field;
                    self
                }
            )+
        }
    };
}
pub(crate) use options;
