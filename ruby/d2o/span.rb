# frozen_string_literal: true

# Defines H2O::Span, which H2O.trace yields. docs/metrics.md describes it.
JRuby::Util.load_ext("d2o.ruby.telemetry.ScriptSpan")
