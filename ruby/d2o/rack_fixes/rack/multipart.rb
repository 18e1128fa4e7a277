# frozen_string_literal: true

H2O::Native::BundledRack.require_original("rack/multipart")

Rack::Multipart::Parser.singleton_class.prepend(Module.new do
  # CVE-2026-26961: a firewall in front might split the body by another boundary than ours.
  def parse_boundary(content_type)
    boundary = super
    return boundary unless boundary && content_type.b.scan(/boundary\s*=/i).size > 1

    raise EOFError, "the content type has more than one multipart boundary"
  end
end)

Rack::Multipart::Parser.prepend(Module.new do
  private

  # The limit on the head of a part must not count the parts before it, which are still in the buffer.
  def handle_mime_head
    return super if @sbuf.exist?(/\r\n\r\n/)
    raise EOFError, "the head of a multipart part is too large" if @sbuf.rest_size > 64 * 1024

    :want_read
  end

  # CVE-2026-26962: the line break of a folded header is no part of a file name.
  def get_filename(head) = super(head.gsub(/\r\n(?=[ \t])/, ""))
end)

Rack::Multipart::Parser::Collector.prepend(Module.new do
  # Nor is it part of a field's name.
  def on_mime_head(index, head, filename, type, name)
    super(index, head, filename, type, name.b.gsub(/\r\n(?=[ \t])/, "").force_encoding(name.encoding))
  end
end)
