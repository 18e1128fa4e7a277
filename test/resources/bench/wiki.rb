# frozen_string_literal: true

# Renders a page of light markup, with a table of contents.
class Wiki
  SECTION = <<-TEXT
# Brewing NAME
Heat the water, and *never* let it boil for **green** leaves. See [the kettles](/kettles) & `timers`.

- Warm the pot for <1 minute
- Add one spoon for each *cup*
- Wait, then [pour](/pouring)

> A second infusion of NAME is **often** the better one.
  TEXT
  INLINE = [
    [/\*\*([^*]+)\*\*/, '<b>\1</b>'], [/\*([^*]+)\*/, '<i>\1</i>'], [/`([^`]+)`/, '<code>\1</code>'],
    [/\[([^\]]+)\]\(([^)]+)\)/, '<a href="\2">\1</a>']
  ].freeze

  def call(env)
    name = env["PATH_INFO"].split("/").last.to_s.capitalize
    source = [name, "more #{name}"].map { |title| SECTION.gsub("NAME", title) }.join("\n")
    headings = []
    blocks = source.split("\n\n").map { |block| render(block.split("\n"), headings) }
    [200, { "content-type" => "text/html" }, ["<nav>#{contents(headings)}</nav>", *blocks]]
  end

  def render(lines, headings)
    case lines.first[0]
    when "#" then heading(lines.first[2..-1], headings) + paragraph(lines.drop(1))
    when "-" then "<ul>#{lines.map { |line| "<li>#{inline(line[2..-1])}</li>" }.join}</ul>"
    when ">" then "<blockquote>#{paragraph(lines.map { |line| line.sub(/\A> ?/, "") })}</blockquote>"
    else paragraph(lines)
    end
  end

  def heading(text, headings)
    headings << text
    "<h2 id=\"#{slug(text)}\">#{inline(text)}</h2>"
  end

  def paragraph(lines)
    lines.empty? ? "" : "<p>#{inline(lines.join(" "))}</p>"
  end

  def inline(text)
    escaped = text.gsub("&", "&amp;").gsub("<", "&lt;")
    INLINE.inject(escaped) { |result, rule| result.gsub(rule[0], rule[1]) }
  end

  def slug(text)
    text.downcase.scan(/[a-z0-9]+/).join("-")
  end

  def contents(headings)
    headings.each_with_index.map { |text, at| "<a href=\"##{slug(text)}\">#{at + 1}. #{text}</a>" }.join
  end
end

Wiki.new
