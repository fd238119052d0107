mkdir -p cli/locality
cp -R "$KIT/workloads" cli/locality
