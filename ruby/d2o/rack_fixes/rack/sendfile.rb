# frozen_string_literal: true

H2O::Native::BundledRack.require_original("rack/sendfile")

Rack::Sendfile.prepend(Module.new do
  private

  # CVE-2026-34830: the folders in X-Accel-Mapping are text, and Rack uses them as patterns.
  def x_accel_mapping(env)
    super&.gsub(/(\A|,)\s*([^,=]*)/) { "#{Regexp.last_match(1)}#{Regexp.escape(Regexp.last_match(2).strip)}" }
  end
end)
