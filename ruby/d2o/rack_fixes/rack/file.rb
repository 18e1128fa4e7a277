# frozen_string_literal: true

# The original loads Rack::Files by a relative path, which would pass by its fix.
require "rack/files"
H2O::Native::BundledRack.require_original("rack/file")
