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
    core_course: "core/course",
    core_course_ours: "core/course-ours",
    core_files_as_saved: "core/files-as-saved",
    core_reducers: "core/reducers",
    core_splits: "core/splits",
    core_shell: "core/shell",
    inside_combiner: "inside/combiner-ours",
    shell_files: "shell/files",
    shell_snapshots_quotas: "shell/snapshots-quotas",
    shell_tutorial: "shell/tutorial-ours",
    shell_names: "shell/names",
    shell_permissions: "shell/permissions",
    streaming_examples: "streaming/examples",
    streaming_key_fields: "streaming/key-fields",
    streaming_task_folder: "streaming/task-folder",
}
