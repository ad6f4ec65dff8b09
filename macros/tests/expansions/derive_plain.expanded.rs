#[automatically_derived]
unsafe impl<T> ::kernelbind::Plain for Sample<T>
where
    f32: ::kernelbind::Plain,
    [T; 2]: ::kernelbind::Plain,
    Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static,
{
    const LAYOUT: ::kernelbind::__private::Layout = {
        ::kernelbind::__private::Layout::of::<
            Self,
        >(::kernelbind::__private::Kind::Struct)
    };
    const PADDED: bool = ::core::mem::size_of::<Self>()
        != 0 + ::core::mem::size_of::<f32>() + ::core::mem::size_of::<[T; 2]>()
        || <f32 as ::kernelbind::Plain>::PADDED
        || <[T; 2] as ::kernelbind::Plain>::PADDED;
    const ANY_BITS: bool = true && <f32 as ::kernelbind::Plain>::ANY_BITS
        && <[T; 2] as ::kernelbind::Plain>::ANY_BITS;
}
