// Appended to a preprocessed source to ask the compiler about types. Naming a member of
// `kernelbind_ask<N, T, OFFSET>` is an error whose text holds the answer, which `probe.rs` reads.
//
// No header can be included here, and every name has a prefix so that it clashes with none of the source's.

// The source may have left a packing in force.
#pragma pack()

template <unsigned long long... kernelbind_facts>
struct kernelbind_answer {};

// In the order of `KINDS` in probe.rs. A function comes after them all.
enum kernelbind_kind : unsigned char {
    kernelbind_signed,
    kernelbind_unsigned,
    kernelbind_char,
    kernelbind_float,
    kernelbind_bool,
    kernelbind_struct,
    kernelbind_empty,
    kernelbind_void,
    kernelbind_unsupported,
    kernelbind_function
};

// `kernelbind_type` is the type without `const`, `volatile` and `__restrict__`.
template <class kernelbind_t>
struct kernelbind_unrestricted {
    using kernelbind_type = kernelbind_t;
};
template <class kernelbind_t>
struct kernelbind_unrestricted<kernelbind_t* __restrict__> {
    using kernelbind_type = kernelbind_t*;
};
template <class kernelbind_t>
struct kernelbind_involatile : kernelbind_unrestricted<kernelbind_t> {};
template <class kernelbind_t>
struct kernelbind_involatile<volatile kernelbind_t> : kernelbind_unrestricted<kernelbind_t> {};
template <class kernelbind_t>
struct kernelbind_unqualified : kernelbind_involatile<kernelbind_t> {
    static constexpr bool kernelbind_const = false;
};
template <class kernelbind_t>
struct kernelbind_unqualified<const kernelbind_t> : kernelbind_involatile<kernelbind_t> {
    static constexpr bool kernelbind_const = true;
};
template <class kernelbind_t>
using kernelbind_bare = typename kernelbind_unqualified<kernelbind_t>::kernelbind_type;

// An enum has the kind of its underlying type. Only arithmetic types can be multiplied.
template <class kernelbind_t, bool = __is_enum(kernelbind_t), class = void>
struct kernelbind_classify {
    static constexpr kernelbind_kind kernelbind_what = kernelbind_unsupported;
};
template <class kernelbind_t>
struct kernelbind_classify<kernelbind_t, true> : kernelbind_classify<__underlying_type(kernelbind_t)> {};
template <class kernelbind_t>
struct kernelbind_classify<kernelbind_t, false, decltype(void(kernelbind_t() * 1))> {
    static constexpr kernelbind_kind kernelbind_what = kernelbind_t(0.5) > 0  ? kernelbind_float
                                                       : kernelbind_t(-1) < 0 ? kernelbind_signed
                                                                              : kernelbind_unsigned;
};
template <>
struct kernelbind_classify<bool> {
    static constexpr kernelbind_kind kernelbind_what = kernelbind_bool;
};
template <>
struct kernelbind_classify<char> {
    static constexpr kernelbind_kind kernelbind_what = kernelbind_char;
};

template <class kernelbind_t, bool = __is_class(kernelbind_t) || __is_union(kernelbind_t)>
struct kernelbind_object : kernelbind_classify<kernelbind_t> {
    static constexpr bool kernelbind_virtual = false;
};
template <class kernelbind_t>
struct kernelbind_object<kernelbind_t, true> {
    static constexpr kernelbind_kind kernelbind_what =
        __is_empty(kernelbind_t) && sizeof(kernelbind_t) == 1 ? kernelbind_empty : kernelbind_struct;
    static constexpr bool kernelbind_virtual = __is_polymorphic(kernelbind_t);
};

// `const` has no effect on a function's type, which tells a function from `void` and an incomplete type.
template <class kernelbind_t, bool = kernelbind_unqualified<const kernelbind_t>::kernelbind_const, class = void>
struct kernelbind_layout {
    static constexpr kernelbind_kind kernelbind_what =
        kernelbind_unqualified<const kernelbind_t>::kernelbind_const ? kernelbind_void : kernelbind_function;
    static constexpr bool kernelbind_virtual = false;
    static constexpr unsigned long long kernelbind_size = 0;
    static constexpr unsigned long long kernelbind_align = 1;
};
template <>
struct kernelbind_layout<void> : kernelbind_layout<struct kernelbind_incomplete> {};
template <class kernelbind_t>
struct kernelbind_layout<kernelbind_t, true, decltype(void(sizeof(kernelbind_t)))> : kernelbind_object<kernelbind_t> {
    static constexpr unsigned long long kernelbind_size = sizeof(kernelbind_t);
    static constexpr unsigned long long kernelbind_align = alignof(kernelbind_t);
};

// Each of the source's enums gets an overload, whose result's size is 2 plus the enum's index.
template <class kernelbind_t>
struct kernelbind_tag {};
char kernelbind_enum(...);

// Takes pointers, references and arrays off a type, and lists them outermost first: 0 for a pointer,
// 1 for a pointer to `const`, and 2 plus the length for an array.
template <class kernelbind_t, unsigned long long... kernelbind_steps>
struct kernelbind_peel {
    using kernelbind_innermost = kernelbind_t;
    using kernelbind_l = kernelbind_layout<kernelbind_t>;
    template <unsigned long long kernelbind_number, unsigned long long kernelbind_offset>
    using kernelbind_reply = kernelbind_answer<
        kernelbind_number, kernelbind_offset, kernelbind_l::kernelbind_what, kernelbind_l::kernelbind_virtual,
        kernelbind_l::kernelbind_size, kernelbind_l::kernelbind_align,
        sizeof(kernelbind_enum(static_cast<kernelbind_tag<kernelbind_t>*>(nullptr))), kernelbind_steps...>;
};
template <class kernelbind_t, unsigned long long... kernelbind_steps>
struct kernelbind_peel<kernelbind_t*, kernelbind_steps...>
    : kernelbind_peel<kernelbind_bare<kernelbind_t>, kernelbind_steps...,
                      kernelbind_unqualified<kernelbind_t>::kernelbind_const> {};
template <class kernelbind_t, unsigned long long... kernelbind_steps>
struct kernelbind_peel<kernelbind_t&, kernelbind_steps...> : kernelbind_peel<kernelbind_t*, kernelbind_steps...> {};
template <class kernelbind_t, decltype(sizeof 0) kernelbind_length, unsigned long long... kernelbind_steps>
struct kernelbind_peel<kernelbind_t[kernelbind_length], kernelbind_steps...>
    : kernelbind_peel<kernelbind_bare<kernelbind_t>, kernelbind_steps..., 2 + kernelbind_length> {};

template <class kernelbind_t>
using kernelbind_innermost_of = typename kernelbind_peel<kernelbind_bare<kernelbind_t>>::kernelbind_innermost;

template <unsigned long long kernelbind_number, class kernelbind_t, unsigned long long kernelbind_offset>
using kernelbind_ask =
    typename kernelbind_peel<kernelbind_bare<kernelbind_t>>::template kernelbind_reply<kernelbind_number,
                                                                                       kernelbind_offset>;

// The subject of a question whose answer is known.
struct kernelbind_control {
    char kernelbind_first;
    const short* kernelbind_second[3];
};
