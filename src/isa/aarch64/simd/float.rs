//! Arithmetic on float lanes, and their conversions.

use super::*;

impl Assembler<'_> {
    pub(super) fn float_lanes_unary(&mut self, op: FloatUnary, width: Width, dst: Fpr, src: Fpr) {
        let instruction = match op {
            FloatUnary::Abs => FABS_V,
            FloatUnary::Neg => FNEG_V,
            FloatUnary::Sqrt => FSQRT_V,
            FloatUnary::Round(Rounding::Nearest) => FRINTN_V,
            FloatUnary::Round(Rounding::Down) => FRINTM_V,
            FloatUnary::Round(Rounding::Up) => FRINTP_V,
            FloatUnary::Round(Rounding::TowardZero) => FRINTZ_V,
            FloatUnary::Convert => {
                return self.emit(if width == Width::W64 { FCVTL } else { FCVTN }, (dst, src));
            }
        };
        self.emit(instruction, (width, dst, src));
    }

    pub(super) fn float_lanes_binary(
        &mut self,
        op: FloatLaneBinary,
        width: Width,
        dst: Fpr,
        a: Fpr,
        b: Fpr,
    ) {
        use FloatLaneBinary::*;
        let instruction = match op {
            Add => FADD_V,
            Sub => FSUB_V,
            Mul => FMUL_V,
            Div => FDIV_V,
            Min | RelaxedMin => FMIN_V,
            Max | RelaxedMax => FMAX_V,
            PseudoMin | PseudoMax => {
                let takes_b = if dst == a || dst == b { T } else { dst };
                let (greater, less) = if op == PseudoMin { (a, b) } else { (b, a) };
                self.emit(FCMGT, (width, takes_b, greater, less));
                return self.blend(dst, takes_b, b, a);
            }
        };
        self.emit(instruction, (width, dst, a, b));
    }

    pub(super) fn compare_float_lanes(
        &mut self,
        op: FloatLaneCompare,
        width: Width,
        dst: Fpr,
        a: Fpr,
        b: Fpr,
    ) {
        use FloatLaneCompare::*;
        match op {
            Eq | Ne => self.emit(FCMEQ, (width, dst, a, b)),
            Gt => self.emit(FCMGT, (width, dst, a, b)),
            Ge => self.emit(FCMGE, (width, dst, a, b)),
            Lt => self.emit(FCMGT, (width, dst, b, a)),
            Le => self.emit(FCMGE, (width, dst, b, a)),
        }
        if op == Ne {
            self.invert(dst, dst);
        }
    }

    pub(super) fn lanes_to_float(&mut self, width: Width, sign: Sign, dst: Fpr, mut src: Fpr) {
        if width == Width::W64 {
            self.emit(by_sign(sign, SXTL, UXTL), (Half::Low, Size::B4, dst, src));
            src = dst;
        }
        self.emit(by_sign(sign, SCVTF_V, UCVTF_V), (width, dst, src));
    }

    pub(super) fn lanes_to_int(&mut self, width: Width, sign: Sign, dst: Fpr, src: Fpr) {
        self.emit(by_sign(sign, FCVTZS_V, FCVTZU_V), (width, dst, src));
        if width == Width::W64 {
            self.emit(by_sign(sign, SQXTN, UQXTN), (Half::Low, Size::B4, dst, dst));
        }
    }
}
