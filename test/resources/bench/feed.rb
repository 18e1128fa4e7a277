# frozen_string_literal: true

# A builder of XML: nested blocks write an Atom feed and a site map, with dates, summaries and an entity tag.
class Xml
  ENTITIES = { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;", '"' => "&quot;" }.freeze

  def initialize
    @parts = ["<?xml version=\"1.0\"?>\n"]
    @depth = 0
  end

  def tag(name, text = nil, attributes = {})
    opening = name + attributes.map { |key, value| " #{key}=\"#{escape(value)}\"" }.join
    return line(text ? "<#{opening}>#{escape(text)}</#{name}>" : "<#{opening}/>") unless block_given?

    line("<#{opening}>")
    @depth += 1
    yield
    @depth -= 1
    line("</#{name}>")
  end

  def to_s
    @parts.join
  end

  def line(text)
    @parts << ("  " * @depth) << text << "\n"
  end

  def escape(text)
    text.to_s.gsub(/[&<>"]/) { |character| ENTITIES[character] }
  end
end

# The posts of a blog, by topic.
class Feed
  TOPICS = %w[garden kitchen travel].freeze
  POSTS = (1..30).map do |id|
    { id: id, topic: TOPICS[id % 3], title: "Notes & queries, part #{id}",
      at: Time.at(1_700_000_000 + (id * 86_413)).utc,
      text: "It rained on day #{id}, so we stayed in and read about <tools>, seeds, maps and much else besides." }
  end.reverse.freeze

  def call(env)
    _, kind, topic = env["PATH_INFO"].split("/")
    posts = POSTS.select { |post| post[:topic] == topic }.first(4)
    return [404, {}, ["no such topic\n"]] if posts.empty?

    etag = "\"#{kind}-#{posts.first[:at].to_i.to_s(36)}\""
    return [304, { "etag" => etag }, []] if env["HTTP_IF_NONE_MATCH"] == etag

    xml = Xml.new
    site = "https://#{env["HTTP_HOST"].sub(/:\d+\z/, "")}"
    kind == "map" ? site_map(xml, site, posts) : atom(xml, site, posts)
    [200, { "content-type" => "application/xml", "etag" => etag }, [xml.to_s]]
  end

  def atom(xml, site, posts)
    xml.tag("feed", nil, "xmlns" => "http://www.w3.org/2005/Atom") do
      xml.tag("updated", timestamp(posts.first[:at]))
      posts.each { |post| entry(xml, site, post) }
    end
  end

  def entry(xml, site, post)
    xml.tag("entry") do
      xml.tag("title", post[:title])
      xml.tag("link", nil, "href" => link(site, post), "rel" => "alternate")
      xml.tag("summary", "#{post[:text].split.first(12).join(" ")}...")
    end
  end

  def site_map(xml, site, posts)
    xml.tag("urlset") do
      posts.each do |post|
        xml.tag("url") do
          xml.tag("loc", link(site, post))
          xml.tag("lastmod", timestamp(post[:at]))
        end
      end
    end
  end

  def link(site, post)
    "#{site}/#{post[:at].year}/#{post[:title].downcase.gsub(/[^a-z0-9]+/, "-")}"
  end

  def timestamp(time)
    date = [time.year, time.month, time.day].map { |part| part.to_s.rjust(2, "0") }
    "#{date.join("-")}T#{[time.hour, time.min, time.sec].map { |part| part.to_s.rjust(2, "0") }.join(":")}Z"
  end
end

Feed.new
