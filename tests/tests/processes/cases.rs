//! The acceptance cases that need only bash and the usual Unix tools. `scripts/interop` runs the others.

macro_rules! cases {
    ($($test:ident: $case:literal,)*) => {$(
        #[test]
        fn $test() {
            minidfs_tests::transcript::check($case);
        }
    )*};
}

cases! {
    core_shell: "core/shell",
    shell_names: "shell/names",
    shell_permissions: "shell/permissions",
}
