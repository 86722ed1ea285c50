//! The parameters of each kind of case.

use cyclotome::Device;
use cyclotome::fhe::integer::Style;
use cyclotome::fhe::{Parameters, ValueType};
use cyclotome::runtime::Layout;
use cyclotome::zk::{FieldId, Fold, Order};
use p3_keccak_air::NUM_ROUNDS;

/// The trace height of one Keccak-f permutation.
pub const MIN_KECCAK_ROWS: usize = NUM_ROUNDS.next_power_of_two();

/// The operation that a case times.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Workload {
    Transform(FieldId, TransformCase),
    /// A segmented reduction, with one segment in each column.
    Reduce(FieldId, FieldOperation, MatrixSize, DataLocation),
    /// An inclusive scan of this many elements.
    Scan(FieldId, FieldOperation, usize),
    /// An element-wise operation on two vectors of this length.
    Elementwise(FieldId, FieldOperation, usize),
    Merkle(MerkleField, MatrixSize),
    /// A proof of a trace with this many rows.
    KeccakProof(usize),
    /// A copy of this many bytes.
    Transfer(TransferDirection, usize),
    /// An operation on a batch of this many LWE ciphertexts.
    Lwe(Parameters, LweOperation, usize, DataLocation),
    Integer(IntegerCase),
}

/// The dimensions of a matrix. `height` is a power of two, and `height * width` does not overflow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct MatrixSize {
    pub height: usize,
    pub width: usize,
}

impl MatrixSize {
    pub fn element_count(self) -> usize {
        self.height * self.width
    }
}

/// The memory that holds the input and the output of a case.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum DataLocation {
    Device,
    Host,
}

impl DataLocation {
    /// Returns the device that stores the data of a case that runs on `compute_device`.
    pub fn storage_device(self, compute_device: &Device) -> Device {
        match self {
            Self::Device => compute_device.clone(),
            Self::Host => Device::cpu(),
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct TransformCase {
    pub kind: TransformKind,
    /// The size of the input.
    pub size: MatrixSize,
    pub layout: Layout,
    pub input_order: Order,
    pub output_order: Order,
    pub location: DataLocation,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum TransformKind {
    Ntt { inverse: bool, coset: bool },
    Lde { blowup: usize },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct IntegerCase {
    pub operation: IntegerOperation,
    pub value_type: ValueType,
    pub row_count: usize,
    /// Whether the second operand is a plaintext constant.
    pub has_clear_operand: bool,
    pub style: Style,
    pub parameters: Option<Parameters>,
}

impl IntegerCase {
    /// Returns the parameter set in the id, or else the one that bootstraps faster at this row count.
    pub fn select_parameters(&self, device: &Device) -> Parameters {
        let default = if device.is_cpu() || self.row_count >= 64 {
            Parameters::CLASSIC
        } else {
            Parameters::MULTI_BIT
        };
        self.parameters.unwrap_or(default)
    }
}

/// An enum whose variants are named in case ids.
pub trait IdComponent: Copy + 'static {
    const VARIANTS: &[(&str, Self)];

    fn from_name(name: &str) -> Option<Self> {
        let entry = Self::VARIANTS.iter().find(|entry| entry.0 == name);
        entry.map(|entry| entry.1)
    }
}

/// Defines enums that implement [`IdComponent`].
macro_rules! define_id_components {
    ($(enum $name:ident { $($(#[$doc:meta])* $variant:ident = $text:literal,)+ })+) => {$(
        #[derive(Debug, Clone, Copy, PartialEq)]
        pub enum $name {
            $($(#[$doc])* $variant,)+
        }

        impl IdComponent for $name {
            const VARIANTS: &[(&str, Self)] = &[$(($text, Self::$variant),)+];
        }
    )+};
}

define_id_components! {
    enum FieldOperation {
        Sum = "sum",
        Product = "product",
    }

    enum MerkleField {
        Goldilocks = "goldilocks",
        BabyBear = "babybear",
        KoalaBear = "koalabear",
    }

    enum TransferDirection {
        HostToDevice = "upload",
        DeviceToHost = "download",
        DeviceToDevice = "copy",
    }

    enum LweOperation {
        Keyswitch = "keyswitch",
        Bootstrap = "bootstrap",
        /// The upload and the download of a host-to-host keyswitch, without the keyswitch.
        KeyswitchTransfers = "carry",
    }

    enum IntegerOperation {
        Add = "add",
        Sub = "sub",
        Mul = "mul",
        Div = "div",
        Rem = "rem",
        OverflowingAdd = "overflowing-add",
        OverflowingSub = "overflowing-sub",
        OverflowingMul = "overflowing-mul",
        Neg = "neg",
        Abs = "abs",
        And = "and",
        Or = "or",
        Xor = "xor",
        /// A left shift by an amount modulo the bit width.
        Shl = "shl",
        /// A right shift by an amount modulo the bit width.
        Shr = "shr",
        Rotate = "rotate",
        Eq = "eq",
        Gt = "gt",
        Min = "min",
        Max = "max",
        /// `if c & 1 == 1 { a } else { b }`.
        Select = "select",
        /// The sum of column `a`.
        Sum = "sum",
        /// An ERC-20 transfer of the amount `b` from balance `a` to balance `c`, if `a >= b`.
        Transfer = "transfer",
    }
}

impl From<FieldOperation> for Fold {
    fn from(operation: FieldOperation) -> Self {
        match operation {
            FieldOperation::Sum => Self::Sum,
            FieldOperation::Product => Self::Product,
        }
    }
}
