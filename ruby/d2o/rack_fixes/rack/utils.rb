# frozen_string_literal: true

H2O::Native::BundledRack.require_original("rack/utils")

# Rack calls these on the module, and apps may include it.
bounds = Module.new do
  # CVE-2026-34230: the work grows with the square of the number of encodings.
  def select_best_encoding(available, accepted) = super(available, accepted.first(16))

  # CVE-2026-34826: a request for more than 100 ranges gets the whole file.
  def get_byte_ranges(header, size) = (super if header.to_s.count(",") < 100)
end
[Rack::Utils, Rack::Utils.singleton_class].each { _1.prepend(bounds) }
