#[automatically_derived]
unsafe impl<T> ::kernelbind::Plain for Sample<T>
where
    f32: ::kernelbind::Plain,
    [T; 2]: ::kernelbind::Plain,
    Self: ::core::marker::Copy + ::core::marker::Send + ::core::marker::Sync + 'static,
{
    const LAYOUT: ::kernelbind::__private::Layout = ::kernelbind::__private::Layout::of::<
        Self,
    >(::kernelbind::__private::Kind::Struct);
    const FORM: ::kernelbind::__private::Form = ::kernelbind::__private::Form::Struct {
        fields: &[
            ::kernelbind::__private::Field {
                loose_name: 7571106081475641113u64,
                offset: ::core::mem::offset_of!(Self, weight),
                ty: ::kernelbind::__private::Type {
                    layout: <f32 as ::kernelbind::Plain>::LAYOUT,
                    form: <f32 as ::kernelbind::Plain>::FORM,
                },
            },
            ::kernelbind::__private::Field {
                loose_name: 2389014256773064699u64,
                offset: ::core::mem::offset_of!(Self, values),
                ty: ::kernelbind::__private::Type {
                    layout: <[T; 2] as ::kernelbind::Plain>::LAYOUT,
                    form: <[T; 2] as ::kernelbind::Plain>::FORM,
                },
            },
        ],
    };
    const PADDED: bool = ::core::mem::size_of::<Self>()
        != 0 + ::core::mem::size_of::<f32>() + ::core::mem::size_of::<[T; 2]>()
        || <f32 as ::kernelbind::Plain>::PADDED
        || <[T; 2] as ::kernelbind::Plain>::PADDED;
    const ANY_BITS: bool = true && <f32 as ::kernelbind::Plain>::ANY_BITS
        && <[T; 2] as ::kernelbind::Plain>::ANY_BITS;
}
