#[automatically_derived]
unsafe impl ::kernelbind::__private::ByValue for Blend {
    const LAYOUT: ::kernelbind::__private::Layout = ::kernelbind::__private::Layout {
        kind: <::core::primitive::u8 as ::kernelbind::Plain>::LAYOUT.kind,
        ..::kernelbind::__private::Layout::of::<
            Self,
        >(::kernelbind::__private::Kind::Struct)
    };
}
#[automatically_derived]
impl ::kernelbind::__private::checked::Widen for Blend {
    type Wide = ::core::primitive::i128;
    #[inline]
    fn widen(self) -> ::core::option::Option<Self::Wide> {
        ::kernelbind::__private::checked::widen(self as ::core::primitive::u8)
    }
}
