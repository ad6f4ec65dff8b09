#[automatically_derived]
unsafe impl ::kernelbind::__private::ByValue for Blend {
    const LAYOUT: ::kernelbind::__private::Layout = ::kernelbind::__private::Layout {
        kind: <::core::primitive::u8 as ::kernelbind::Plain>::LAYOUT.kind,
        ..::kernelbind::__private::Layout::of::<
            Self,
        >(::kernelbind::__private::Kind::Struct)
    };
    const FORM: ::kernelbind::__private::Form = ::kernelbind::__private::Form::Enum {
        variants: &[
            ::kernelbind::__private::Variant {
                loose_name: 16648614959733859924u64,
                value: Self::Add as ::core::primitive::i128,
            },
            ::kernelbind::__private::Variant {
                loose_name: 5360832793319323877u64,
                value: Self::Multiply as ::core::primitive::i128,
            },
        ],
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
