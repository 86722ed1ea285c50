//! The indices of the input matrices of a constraint program. All are evaluations on the quotient domain.

/// The main trace, at the current row and at the next row.
pub const MAIN: [usize; 2] = [0, 1];
/// The columns of [`Selector`].
pub const SELECTORS: usize = 2;
/// The vanishing polynomial of the trace domain, x^n - 1.
pub const VANISHING: usize = 3;
/// The periodic columns.
pub const PERIODIC: usize = 4;
/// The preprocessed trace, at the current row and at the next row.
pub const PREPROCESSED: [usize; 2] = [5, 6];
/// The number of inputs.
pub const COUNT: usize = 7;

/// The columns of the input [`SELECTORS`], where l is the point of the last row.
pub enum Selector {
    /// 1/(x - 1). Its product with the vanishing polynomial selects the first row.
    FirstRow,
    /// 1/(x - l). Its product with the vanishing polynomial selects the last row.
    LastRow,
    /// x - l, which selects every row but the last.
    Transition,
}

impl Selector {
    /// The number of variants.
    pub const COUNT: usize = 3;
}
