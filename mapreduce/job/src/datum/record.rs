//! The macro that makes a user's own type a key or a value.

/// Declares a struct or an enum that can be a key or a value. Its fields may be any [`Field`](crate::Field).
///
/// It sorts as `#[derive(Ord)]` would: by its fields in order, and an enum first by the order of its variants. In a text
/// file, tabs part the fields, and an enum starts with its variant's name.
///
/// ```
/// use minidfs_job::prelude::*;
///
/// record! {
///     #[derive(Clone)]
///     struct Reading { station: TextBuf, celsius: Reverse<f64> }
/// }
/// record! {
///     #[derive(Clone)]
///     enum Row { User { name: TextBuf }, Order { cents: u64 }, Unknown }
/// }
/// ```
#[macro_export]
macro_rules! record {
    (
        $(#[$attribute:meta])* $visibility:vis struct $name:ident {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])* $visibility struct $name { $($(#[$field_attribute])* $field_visibility $field: $type),+ }

        impl $crate::Field for $name {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                $($crate::Field::put(&self.$field, out);)+
            }

            #[inline]
            fn take(bytes: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::Field::take(bytes)?),+ })
            }

            fn write_text(&self, out: &mut Vec<u8>) {
                $($crate::Field::write_text(&self.$field, out); out.push(b'\t');)+
                out.pop();
            }
        }
    };
    (
        $(#[$attribute:meta])* $visibility:vis enum $name:ident {
            $($(#[$variant_attribute:meta])* $variant:ident $({ $($field:ident: $type:ty),+ $(,)? })?),+ $(,)?
        }
    ) => {
        $(#[$attribute])* $visibility enum $name { $($(#[$variant_attribute])* $variant $({ $($field: $type),+ })?),+ }

        const _: () = {
            #[repr(u8)]
            enum Tag { $($variant),+ }

            impl $crate::Field for $name {
                #[inline]
                fn put(&self, out: &mut Vec<u8>) {
                    match self {$(
                        Self::$variant $({ $($field),+ })? => {
                            out.push(Tag::$variant as u8);
                            $($($crate::Field::put($field, out);)+)?
                        }
                    )+}
                }

                #[inline]
                fn take(bytes: &mut &[u8]) -> Option<Self> {
                    let tag = *bytes.split_off_first()?;
                    $(if tag == Tag::$variant as u8 {
                        return Some(Self::$variant $({ $($field: $crate::Field::take(bytes)?),+ })?);
                    })+
                    None
                }

                fn write_text(&self, out: &mut Vec<u8>) {
                    match self {$(
                        Self::$variant $({ $($field),+ })? => {
                            out.extend_from_slice(stringify!($variant).as_bytes());
                            $($(out.push(b'\t'); $crate::Field::write_text($field, out);)+)?
                        }
                    )+}
                }
            }
        };
    };
}
