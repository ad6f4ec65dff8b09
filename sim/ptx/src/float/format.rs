//! Binary floating-point formats, and rounding into them.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rounding {
    NearestEven,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Rounding {
    pub const TO_FLOAT: [(&str, Self); 4] = [
        ("rn", Self::NearestEven),
        ("rz", Self::Zero),
        ("rm", Self::Down),
        ("rp", Self::Up),
    ];
    pub const TO_WHOLE: [(&str, Self); 4] = [
        ("rni", Self::NearestEven),
        ("rzi", Self::Zero),
        ("rmi", Self::Down),
        ("rpi", Self::Up),
    ];

    pub fn to_whole(self, value: f64) -> f64 {
        match self {
            Self::NearestEven => value.round_ties_even(),
            Self::NearestAway => value.round(),
            Self::Zero => value.trunc(),
            Self::Down => value.floor(),
            Self::Up => value.ceil(),
        }
    }

    /// Whether an inexact value of this sign always loses magnitude.
    fn shrinks(self, negative: bool) -> bool {
        self == Self::Zero || self == if negative { Self::Up } else { Self::Down }
    }
}

/// A format's methods take and give raw bits, and ignore the bits above the format.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Format {
    exponent: u32,
    pub fraction: u32,
}

impl Format {
    /// The one format with no infinity: only its last magnitude is a NaN.
    pub const E4M3: Self = Self {
        exponent: 4,
        fraction: 3,
    };
    pub const E5M2: Self = Self {
        exponent: 5,
        fraction: 2,
    };
    pub const F16: Self = Self {
        exponent: 5,
        fraction: 10,
    };
    pub const BF16: Self = Self {
        exponent: 8,
        fraction: 7,
    };
    pub const TF32: Self = Self {
        exponent: 8,
        fraction: 10,
    };
    pub const F32: Self = Self {
        exponent: 8,
        fraction: 23,
    };
    pub const F64: Self = Self {
        exponent: 11,
        fraction: 52,
    };

    pub fn bits(self) -> u32 {
        1 + self.exponent + self.fraction
    }

    fn bias(self) -> i32 {
        (1 << (self.exponent - 1)) - 1
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn one(self) -> u64 {
        (self.bias() as u64) << self.fraction
    }

    pub fn infinity(self) -> u64 {
        self.sign() - (1 << self.fraction)
    }

    pub fn largest(self) -> u64 {
        if self == Self::E4M3 {
            self.sign() - 2
        } else {
            self.infinity() - 1
        }
    }

    /// The NaN that the GPU makes when it has none to pass on.
    pub fn nan(self) -> u64 {
        if self == Self::F64 {
            0xfff8 << 48
        } else {
            self.sign() - 1
        }
    }

    /// What a NaN operand becomes: only `f64` keeps its payload.
    pub fn pass_nan(self, raw: u64) -> u64 {
        if self == Self::F64 {
            raw | self.quiet()
        } else {
            self.nan()
        }
    }

    /// The bit that makes a NaN quiet.
    pub fn quiet(self) -> u64 {
        1 << (self.fraction - 1)
    }

    pub fn magnitude(self, raw: u64) -> u64 {
        raw & (self.sign() - 1)
    }

    /// The exponent that is stored, without its bias. A subnormal has that of the smallest normal number.
    pub fn exponent_of(self, raw: u64) -> i32 {
        (self.magnitude(raw) >> self.fraction).max(1) as i32 - self.bias()
    }

    pub fn is_nan(self, raw: u64) -> bool {
        self.magnitude(raw) > self.infinity().max(self.largest())
    }

    pub fn is_subnormal(self, raw: u64) -> bool {
        (1..1 << self.fraction).contains(&self.magnitude(raw))
    }

    /// Replaces a subnormal by a zero of its sign.
    pub fn flush(self, raw: u64) -> u64 {
        if self.is_subnormal(raw) {
            raw & self.sign()
        } else {
            raw
        }
    }

    /// Clamps to 0.0..=1.0, with NaN as zero.
    pub fn saturate(self, raw: u64) -> u64 {
        if self.is_nan(raw) || raw & self.sign() != 0 {
            0
        } else {
            self.magnitude(raw).min(self.one())
        }
    }

    /// Clamps a negative number to zero.
    pub fn relu(self, raw: u64) -> u64 {
        match raw & self.sign() {
            _ if self.is_nan(raw) => self.nan(),
            0 => raw,
            _ => 0,
        }
    }

    /// The exact value.
    #[inline]
    pub fn value(self, raw: u64) -> f64 {
        match self {
            Self::F64 => f64::from_bits(raw),
            Self::F32 => f32::from_bits(raw as u32).into(),
            Self::BF16 => f32::from_bits((raw as u32) << 16).into(),
            _ => self.small_value(raw),
        }
    }

    fn small_value(self, raw: u64) -> f64 {
        let magnitude = self.magnitude(raw);
        let size = if magnitude > self.largest() {
            if self.is_nan(raw) {
                f64::NAN
            } else {
                f64::INFINITY
            }
        } else {
            let exponent = (magnitude >> self.fraction).max(1);
            let significand = magnitude - ((exponent - 1) << self.fraction);
            let scale = exponent as i32 - self.bias() - self.fraction as i32;
            significand as i64 as f64 * f64::from_bits(((scale + 1023) as u64) << 52)
        };
        if raw & self.sign() == 0 { size } else { -size }
    }

    /// Whether a value is subnormal once rounded to this format's precision with no limit on the exponent.
    pub fn is_tiny(self, value: f64, rounding: Rounding) -> bool {
        self.magnitude(self.round(value * 2.0, rounding)) < 2 << self.fraction
    }

    /// Rounds a value into this format.
    #[inline]
    pub fn round(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_nan() {
            return self.nan();
        }
        match self {
            Self::F64 => value.to_bits(),
            Self::F32 if rounding == Rounding::NearestEven => (value as f32).to_bits().into(),
            _ if value.is_infinite() => self.with_sign(value < 0.0, self.largest() + 1),
            _ => {
                let magnitude = value.abs().to_bits();
                let exponent = (magnitude >> 52).max(1);
                let significand = magnitude - ((exponent - 1) << 52);
                self.round_scaled(
                    value.is_sign_negative(),
                    significand,
                    exponent as i32 - 1075,
                    rounding,
                )
            }
        }
    }

    /// Rounds `significand * 2^scale` into this format.
    pub fn round_scaled(
        self,
        negative: bool,
        significand: u64,
        scale: i32,
        rounding: Rounding,
    ) -> u64 {
        const HALF: u64 = 1 << 63;
        if significand == 0 {
            return self.with_sign(negative, 0);
        }
        let zeros = significand.leading_zeros();
        let exponent = scale + 63 - zeros as i32 + self.bias();
        let dropped = 63 - self.fraction + (1 - exponent).max(0) as u32;
        let split = u128::from(significand << zeros) << 64 >> dropped.min(127);
        let (kept, rest) = ((split >> 64) as u64, split as u64);
        let grows = match rounding {
            Rounding::NearestEven => rest > HALF - (kept & 1),
            Rounding::NearestAway => rest >= HALF,
            _ => rest != 0 && !rounding.shrinks(negative),
        };
        // The leading bit of `kept`, and any carry out of it, add to the exponent field.
        let magnitude = ((exponent.max(1) as u64 - 1) << self.fraction) + kept + u64::from(grows);
        let limit = self.largest() + u64::from(!rounding.shrinks(negative));
        self.with_sign(negative, magnitude.min(limit))
    }

    fn with_sign(self, negative: bool, magnitude: u64) -> u64 {
        (self.sign() * u64::from(negative)) | magnitude
    }
}
