# frozen_string_literal: true

# Loaded with the json library's parser.
H2O::Native.bound_json_parser(JSON::Ext::ParserConfig) if defined?(JSON::Ext::ParserConfig)
