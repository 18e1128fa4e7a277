# frozen_string_literal: true

# Builds an ESI around a fixed template, with stubs for its fragments.
module ESIHelper
  HTML = { "content-type" => "text/html; charset=utf-8" }.freeze
  DECLARED = { "surrogate-control" => 'content="ESI/1.0"' }.freeze

  def asked = @asked ||= []

  # A fragment is HTML, a lambda that gives HTML, or a whole response.
  def fragments(by_target)
    stub_reprocess do |env|
      fragment = by_target.fetch(env["REQUEST_URI"], [404, {}, []])
      fragment = fragment.call if fragment.is_a?(Proc)
      fragment.is_a?(Array) ? fragment : [200, HTML, [fragment]]
    end
  end

  # A template that is an Array arrives in those chunks, and without a length.
  def esi(template, headers = {}, options = {})
    ESI.new(->(_) { [200, HTML.merge(headers), template.is_a?(Array) ? trickle(template) : [template]] }, options)
  end

  def trickle(chunks) = Enumerator.new { |out| chunks.each { (out << _1) && sleep(0) } }

  def render(template, target = "/", headers: {}, **options)
    request(esi(template, DECLARED, options), target, headers:).body
  end
end
