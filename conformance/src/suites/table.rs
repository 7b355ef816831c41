//! The table of cases that opens each family's file.

/// Declares `CASES`. Under its effect, each entry is an id, the function that runs it (with any
/// arguments after the target), and its `requirement!`.
macro_rules! cases {
    ($($effect:ident: $(
        $id:literal => $run:ident $(($($argument:expr),*))?,
            $level:ident $row:literal $(on $revisions:ident)?: $text:literal
            $(, $method:ident $arguments:tt)*;
    )*)*) => {
        pub(super) const CASES: &[crate::engine::Case] = &[$($(crate::engine::Case {
            id: $id,
            requirement: requirement!($level $row $(on $revisions)?: $text $(, $method $arguments)*),
            effect: crate::engine::Effect::$effect,
            run: |target| Box::pin($run(target $($(, $argument)*)?)),
        },)*)*];
    };
}
