"""The benchmarks: `bash benchmarks/run.sh --help`."""
