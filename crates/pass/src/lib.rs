//! Pass pipelines, predicates, gates and instrumentation for Tinsmith.
