# frozen_string_literal: true

require "digest"
require_relative "substitute/body"

# Replaces texts in the responses of a Rack app as they stream, wherever the chunks are cut. A replacement is a
# String, or a lambda that makes one from the request's env. Keys that are Symbols are options.
#
#   mruby.handler: |
#     require "substitute.rb"
#     Substitute.new(H2O.next, "</body>" => "<script src=/a.js></script></body>")
#   proxy.reverse.url: http://127.0.0.1:9000/
class Substitute
  DEFAULTS = { types: %w[text/html application/xhtml+xml text/plain text/css] }.freeze

  COMPRESSED = %w[gzip x-gzip deflate].freeze
  RANGE = %w[HTTP_RANGE HTTP_IF_RANGE].freeze
  FRESHNESS = %w[HTTP_IF_NONE_MATCH HTTP_IF_MODIFIED_SINCE].freeze

  # These describe the original. Its date says nothing of a change to the rules, so only the etag is carried over.
  OF_THE_ORIGINAL = %w[content-length content-encoding etag last-modified accept-ranges content-md5 content-digest
                       repr-digest].freeze

  Response = Struct.new(:status, :headers, :body) do
    def close = (body.close if body.respond_to?(:close))
  end

  def initialize(app, rules)
    raise ArgumentError, "Substitute.new needs a Rack app, such as H2O.next" unless app.respond_to?(:call)
    raise ArgumentError, 'expected rules, such as "old" => "new"' unless rules.is_a?(Hash) && !rules.keys.all?(Symbol)
    @app = app
    options, @rules = rules.partition { |key, _| key.is_a?(Symbol) }.map(&:to_h)
    @types = H2O::Options.strings(:types, H2O::Options.with_defaults(options, DEFAULTS)[:types]).map(&:downcase)
    @rules.each { |text, replacement| check(text, replacement) }
    # What a lambda returns can differ at every request, so its pages get no etag at all.
    @tag_end = %(-s#{Digest::SHA256.hexdigest(@rules.inspect)[0, 8]}") if @rules.values.all?(String)
  end

  def call(env)
    asked = env_for_app(env)
    response = ask(asked)
    return revalidated(response, env, asked) if response.status == 304
    if part_of_text?(response, asked)
      response.close
      response = ask(asked.except(*RANGE, *FRESHNESS))
    end
    edited(response, env)
  end

  private

  def check(text, replacement)
    H2O::Options.string("the text to replace", text)
    return if replacement.is_a?(String) || replacement.respond_to?(:call)
    raise ArgumentError, "the replacement of #{text.inspect} must be a String or a lambda, got #{replacement.inspect}"
  end

  # The app gets its own etags back, and is offered only a compression that both we and the client can read.
  def env_for_app(env)
    gzip = env["HTTP_ACCEPT_ENCODING"].to_s.b.match?(/\bgzip\b(?!\s*;\s*q=0(\.0*)?\s*(,|\z))/i)
    tags = @tag_end ? env.slice("HTTP_IF_MATCH", "HTTP_IF_NONE_MATCH") : {}
    env.merge(tags.transform_values { _1.b.gsub(@tag_end, '"') }, "HTTP_ACCEPT_ENCODING" => gzip ? "gzip" : "identity")
  end

  def ask(env)
    result = @app.call(env.dup)
    status, headers, body = result.is_a?(Array) ? result : result.join
    lower_case = headers.each_with_object({}) do |(name, value), all|
      all.merge!(name.to_s.downcase => value) { |_, earlier| [*earlier, *value] }
    end
    Response.new(status.to_i, lower_case, body)
  end

  # Unless the client's copy has our etag, it is current only if it is of a type that we leave alone.
  def revalidated(response, env, asked)
    tag = own_tag(response.headers["etag"])
    if tag && env["HTTP_IF_NONE_MATCH"].to_s.b.include?(tag.delete_prefix("W/").b)
      return [304, edited_headers(response.headers), response.body]
    end
    return response.to_a unless text?(response, asked)

    response.close
    edited(ask(asked.except(*RANGE, *FRESHNESS)), env)
  end

  # A range of the original is no range of the edited text.
  def part_of_text?(response, asked) = [206, 416].include?(response.status) && text?(response, asked)

  # A 304, a 416 and an answer with several ranges do not say what type the whole has, so a HEAD finds out.
  def text?(response, asked)
    return false unless %w[GET HEAD].include?(asked["REQUEST_METHOD"])
    type = type_of(response)
    return editable?(type) if response.status != 416 && !type.empty? && type != "multipart/byteranges"

    whole = ask(asked.except(*RANGE, *FRESHNESS).merge("REQUEST_METHOD" => "HEAD")).tap(&:close)
    whole.status == 200 && editable?(type_of(whole))
  end

  def edited(response, env)
    return response.to_a if response.status < 200 || [204, 206, 304, 399].include?(response.status)
    return response.to_a unless editable?(type_of(response))

    coding = header(response, "content-encoding").downcase
    return unreadable(response, coding, env) unless ["", "identity", *COMPRESSED].include?(coding)

    rules = @rules.transform_values { _1.is_a?(String) ? _1 : _1.call(env).to_s }
    [response.status, edited_headers(response.headers), Body.new(response.body, rules, COMPRESSED.include?(coding))]
  end

  # The rules may be there to hide something, so the original must not go out instead.
  def unreadable(response, coding, env)
    response.close
    env["rack.errors"].puts "Substitute: content-encoding #{coding} was not asked for, and cannot be read"
    [502, { "content-type" => "text/plain" }, ["Bad Gateway\n"]]
  end

  def edited_headers(headers) = headers.except(*OF_THE_ORIGINAL).merge({ "etag" => own_tag(headers["etag"]) }.compact)

  def own_tag(tag) = (tag.chop + @tag_end if @tag_end && tag.is_a?(String) && tag.end_with?('"'))

  def editable?(type) = @types.include?(type) || @types.include?(type.sub(%r{/.*}, "/*"))

  def type_of(response) = header(response, "content-type")[/[^;\s]*/].downcase

  def header(response, name) = Array(response.headers[name]).join(", ").b
end
