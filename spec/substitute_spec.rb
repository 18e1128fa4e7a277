# frozen_string_literal: true

require "substitute.rb"
require "zlib"

describe Substitute do
  let(:app) { Substitute.new(H2O.next, "</body>" => "<hr></body>") }
  let(:asked) { [] }

  # A backend that knows conditions and ranges.
  def serve(*chunks, type: "text/html; charset=utf-8", **headers)
    headers = { "Content-Type" => type, "etag" => '"v1"', "last-modified" => "Mon, 01 Jan 2024 00:00:00 GMT",
                "accept-ranges" => "bytes", "content-length" => chunks.sum(&:bytesize).to_s, **headers }
    stub_next do |env|
      asked << env.slice("REQUEST_METHOD", "HTTP_ACCEPT_ENCODING", "HTTP_IF_MATCH")
      fresh = env.fetch("HTTP_IF_NONE_MATCH") { env["HTTP_IF_MODIFIED_SINCE"] && '"v1"' }&.end_with?('"v1"')
      next [304, headers.slice("etag"), []] if fresh
      next [206, headers.except("content-length"), [chunks.join[0, 4]]] if env["HTTP_RANGE"]
      [200, headers, chunks.each]
    end
  end

  def edit(rules, *chunks, **headers)
    request(Substitute.new(->(_) { [200, { "content-type" => "text/html", **headers }, chunks] }, rules))
  end

  it "finds a text wherever the chunks are cut" do
    page = "<p>é</bod</body>é</body></bo".b
    (0..page.size).each do |cut|
      _(edit({ "</body>" => "ü", "é" => "" }, page[...cut], page[cut..]).body).must_equal "<p></bodüü</bo"
    end
  end

  it "takes the longest text, and does not search what it has put in" do
    _(edit({ "a" => "b", "b" => "\\0a", "abc" => "!" }, *"ababcab".chars).body).must_equal "b\\0a!b\\0a"
  end

  it "finds a text of one byte before any other, and at the end" do
    page = (0..255).map { "&#{_1.chr}".b }.join << "&"
    body = Substitute.new(->(_) { [200, { "content-type" => "text/html" }, [page]] }, "&" => "&amp;").call({})[2]
    _(body.each.to_a.join).must_equal page.gsub("&", "&amp;")
  end

  it "sends what it has before the rest has come" do
    rest = H2O::Channel.new
    stub_next { [200, { "content-type" => "text/html" }, Enumerator.new { _1 << "first</bo" << rest.shift }] }
    chunks = []
    start_request(app).each_chunk do |chunk|
      chunks << chunk
      rest.push("dy>") if chunks.one?
    end
    _(chunks).must_equal ["first", "<hr></body>"]
  end

  it "drops the headers that only fit the original" do
    serve "a</body>"
    response = request(app)
    _(response.body).must_equal "a<hr></body>"
    _(response.headers.keys & %w[content-length last-modified accept-ranges]).must_be_empty
    _(request(app, method: "HEAD").headers).must_equal response.headers
  end

  it "reads through compression, and asks for none that it cannot read" do
    zipped = Zlib.gzip("a</bo") + Zlib.gzip("dy>")
    serve(*zipped.b.chars, "content-encoding" => "gzip")
    response = request(app, headers: { "accept-encoding" => "br, gzip" })
    _([response.body, response["content-encoding"]]).must_equal ["a<hr></body>", nil]
    _(request(app, method: "HEAD", headers: { "accept-encoding" => "br, gzip;q=0" }).status).must_equal 200
    _(asked.map { _1["HTTP_ACCEPT_ENCODING"] }).must_equal %w[gzip identity]
  end

  it "yields small chunks however much a chunk grows" do
    bomb = ->(_) { [200, { "content-type" => "text/html", "content-encoding" => "gzip" }, [Zlib.gzip("a" * 200_000)]] }
    sizes = Substitute.new(bomb, "a" => "b" * 50).call({})[2].each.map(&:bytesize)
    _([sizes.sum, sizes.max < 70_000]).must_equal [10_000_000, true]
  end

  it "never passes on what it could not read, or as whole what broke off" do
    _(edit({ "a" => "b" }, "a", "content-encoding" => "br").status).must_equal 502
    _ { edit({ "a" => "b" }, Zlib.gzip("abc")[..-3], "content-encoding" => "gzip") }.must_raise H2O::BrokenBody
  end

  it "has etags of its own, which change with the rules" do
    serve "</body>"
    tag = request(app)["etag"]
    _(tag).must_match(/\A"v1-s\h{8}"\z/)
    again = request(app, headers: { "if-none-match" => "W/#{tag}" })
    _([again.status, again["etag"]]).must_equal [304, tag]
    _(request(Substitute.new(H2O.next, "a" => "b"), headers: { "if-none-match" => tag }).status).must_equal 200
    request(app, method: "PUT", headers: { "if-match" => tag })
    _(asked.last["HTTP_IF_MATCH"]).must_equal '"v1"'
  end

  it "gives the whole edited page for a range, and for a copy from before the rules" do
    serve "</body>"
    [{ "range" => "bytes=0-3" }, { "if-none-match" => '"v1"' }, { "if-modified-since" => "today" }].each do |headers|
      _(request(app, headers:).to_a.values_at(0, 2)).must_equal [200, "<hr></body>"]
    end
  end

  it "leaves other types alone, with their ranges and conditions" do
    serve "</body>", type: "image/png"
    _(request(app).then { [_1.body, _1["etag"], _1["content-length"]] }).must_equal ["</body>", '"v1"', "7"]
    _(request(app, headers: { "range" => "bytes=0-3" }).status).must_equal 206
    _(request(app, headers: { "if-none-match" => '"v1"' }).status).must_equal 304
    _(request(Substitute.new(H2O.next, "body" => "p", types: "image/*")).body).must_equal "</p>"
  end

  it "takes a lambda for a replacement, and then gives no etag" do
    serve "at HERE"
    response = request(Substitute.new(H2O.next, "HERE" => ->(env) { env["REMOTE_ADDR"] }))
    _([response.body, response["etag"]]).must_equal ["at 127.0.0.1", nil]
  end

  it "checks its arguments" do
    [{}, { "" => "a" }, { /a/ => "b" }, { "a" => nil }, { types: "text/*" }, { "a" => "b", type: "x" }].each do |bad|
      _ { Substitute.new(H2O.next, bad) }.must_raise ArgumentError
    end
    _ { Substitute.new(nil, "a" => "b") }.must_raise ArgumentError
  end
end
