const _: () = {
    use ::kernelbind::__private as __kb;
    #[automatically_derived]
    unsafe impl<'a, T> __kb::Argument for Batch<'a, T>
    where
        T: ::kernelbind::Plain,
    {
        const PART: __kb::Part = __kb::Part::Params {
            fields: &[
                __kb::ParamsField {
                    name: "rows",
                    exact_name: 11792400883550683448u64,
                    label: "Batch::rows",
                    type_text: "[&'a Slice<T>; 2]",
                    part: __kb::Part::Array {
                        element: &<&'a Slice<T> as __kb::Argument>::PART,
                        len: 2,
                    },
                    flatten: false,
                    vouched_read_only: false,
                },
                __kb::ParamsField {
                    name: "N",
                    exact_name: 12638230081509142225u64,
                    label: "Batch::n",
                    type_text: "i32",
                    part: <i32 as __kb::Argument>::PART,
                    flatten: false,
                    vouched_read_only: false,
                },
            ],
            zero_omitted: false,
        };
        #[inline(always)]
        fn check(&self, __kernel: &__kb::Kernel) -> ::kernelbind::Result<()> {
            use __kb::parameter as n;
            let n = self.n;
            let _ = &n;
            let __element = &self.rows;
            for __element in __element {
                __kernel
                    .check_len(
                        &*__element,
                        "Batch::rows",
                        "n",
                        __kb::exact::result::<u128, _>(n),
                    )?;
            }
            ::core::result::Result::Ok(())
        }
        #[inline(always)]
        fn pack<'__value>(
            &'__value self,
            _: &'static ::core::primitive::str,
            mut __place: __kb::Place<'_>,
            __accesses: &mut __kb::Accesses<'__value, '_>,
        ) {
            let mut __array = __place.next_field();
            for (__index, __element) in (&self.rows).iter().enumerate() {
                <&'a Slice<
                    T,
                > as __kb::Argument>::pack(
                    __element,
                    "Batch::rows",
                    __array.element(__index),
                    __accesses,
                );
            }
            <i32 as __kb::Argument>::pack(
                &self.n,
                "Batch::n",
                __place.next_field(),
                __accesses,
            );
        }
    }
};
