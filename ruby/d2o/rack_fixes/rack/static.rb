# frozen_string_literal: true

H2O::Native::BundledRack.require_original("rack/static")

Rack::Static.prepend(Module.new do
  # CVE-2026-34785: "/css" is a folder or a file, and no prefix of "/css-private.env".
  def route_file(path)
    super && @urls.any? { |url| "#{path}/".start_with?("#{url.chomp("/")}/") }
  end

  # CVE-2026-34786: a rule applies to the file that is sent, however its path was spelt.
  def applicable_rules(path)
    file = Rack::Utils.clean_path_info(Rack::Utils.unescape_path(path)).scrub
    @header_rules.select { |rule, _| covers?(rule, file) }
  end

  private

  def covers?(rule, file)
    case rule
    when :fonts then covers?(%w[eot otf svg ttf woff woff2], file)
    when Array then rule.any? { file.end_with?(".#{_1}") }
    when String then file.start_with?(rule, "/#{rule}")
    when Regexp then rule.match?(file)
    else rule == :all
    end
  end
end)
