# frozen_string_literal: true

H2O::Native::BundledRack.require_original("rack/files")

Rack::Files.prepend(Module.new do
  private

  # CVE-2026-34831: the length of an error counts bytes.
  def fail(...)
    super.tap { |_, headers, body| headers[Rack::CONTENT_LENGTH] = body.sum(&:bytesize).to_s }
  end
end)
