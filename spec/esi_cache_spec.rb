# frozen_string_literal: true

require "esi.rb"
require "esi_helper"

describe "the fragment cache of ESI" do
  include ESIHelper

  let(:app) { esi('<esi:include src="/a" onerror="continue"/>') }

  # Each fetch gives the next number.
  def origin(headers)
    count = 0
    stub_reprocess do
      number = count += 1
      yield if block_given?
      [@status || 200, headers, [number]]
    end
  end

  def visits(*all_headers) = all_headers.map { request(app, headers: _1).body }.join

  {
    { "cache-control" => "public, max-age=60" } => "11",
    { "cache-control" => "max-age=60" } => "12",
    { "cache-control" => "s-maxage=60, max-age=0" } => "11",
    { "cache-control" => "no-cache", "surrogate-control" => "max-age=60" } => "11",
    { "surrogate-control" => "max-age=60;other" } => "12",
    {} => "12",
    { "cache-control" => "public, max-age=60", "age" => "60" } => "12",
    { "cache-control" => "public, max-age=60, Private" } => "12",
    { "cache-control" => "public, max-age=60, no-store" } => "12",
    { "cache-control" => "public, max-age=60, no-cache" } => "12",
    { "cache-control" => "public, max-age=60", "set-cookie" => "a=1" } => "12",
    { "cache-control" => "public, max-age=60", "vary" => "*" } => "12"
  }.each do |headers, expected|
    it "#{expected == "11" ? "keeps" : "does not keep"} a fragment with #{headers}" do
      origin(headers)
      _(visits({}, {})).must_equal expected
    end
  end

  it "keeps a copy for each value of what the fragment varies by" do
    origin("cache-control" => "public, max-age=60", "vary" => "Accept-Language")
    _(visits(*%w[da en da en].map { { "accept-language" => _1 } }, {})).must_equal "12123"
  end

  it "shares what was fetched with credentials only if it is public" do
    ann, bob = %w[ann bob].map { { "cookie" => "user=#{_1}" } }
    origin("cache-control" => "max-age=60")
    _(visits(ann, bob, ann, { "authorization" => "a" }, { "authorization" => "a" }, {})).must_equal "123456"
    ESI.purge
    origin("cache-control" => "public, max-age=60")
    _(visits(ann.merge("authorization" => "a"), bob, {})).must_equal "111"
  end

  it "gives each user their own of a fragment that does not say that it is shared" do
    stub_reprocess { |env| [200, { "cache-control" => "max-age=60" }, [env["HTTP_X_API_KEY"]]] }
    _(visits({ "x-api-key" => "ann" }, { "x-api-key" => "bob" })).must_equal "annbob"
  end

  it "is not emptied by one visitor's reload" do
    origin("cache-control" => "public, max-age=60")
    _(visits({}, { "cache-control" => "no-cache", "pragma" => "no-cache" })).must_equal "11"
  end

  it "serves a stale copy when the origin takes too long" do
    origin("cache-control" => "public, max-age=0, stale-if-error=60") { sleep if @hung }
    _(visits({})).must_equal "1"
    @hung = true
    _(request(esi('<esi:include src="/a"/>', {}, timeout: 0.3)).body).must_equal "1"
  end

  it "keeps the markup of a fragment, not one user's rendering of it" do
    stub_reprocess do
      headers = ESIHelper::HTML.merge(ESIHelper::DECLARED, "cache-control" => "public, max-age=60")
      [200, headers, ["<esi:vars>$(HTTP_COOKIE)</esi:vars>"]].tap { asked << :fragment }
    end
    _(visits({ "cookie" => "ann" }, { "cookie" => "bob" })).must_equal "annbob"
    _(asked.size).must_equal 1
  end

  it "serves a stale copy while the origin fails, but not when it refuses" do
    origin("cache-control" => "public, max-age=0, stale-if-error=60")
    _([200, 200, 503, 403].map { (@status = _1) && visits({}) }).must_equal ["1", "2", "2", ""]
  end

  it "makes one fetch for simultaneous misses" do
    origin("cache-control" => "public, max-age=60") { sleep 0.05 }
    _(Array.new(5) { start_request(app) }.map(&:body)).must_equal ["1"] * 5
  end

  it "does so again after a fetch has failed" do
    origin("cache-control" => "public, max-age=60") { sleep 0.05 }
    @status = 503
    visits({})
    @status = 200
    _(Array.new(5) { start_request(app) }.map(&:body)).must_equal ["2"] * 5
  end

  it "gives each of them its own fetch if the fragment is personal" do
    origin("cache-control" => "private") { sleep 0.05 }
    _(Array.new(5) { start_request(app) }.map(&:body).sort).must_equal %w[1 2 3 4 5]
  end

  it "can be purged by path, by URL and wholly" do
    origin("cache-control" => "public, max-age=60")
    _(["/other", "/a", "http://localhost/a", nil, "/other"].map do |source|
        visits({}).tap do
          ESI.purge(source)
        end
      end.join).must_equal "11234"
  end
end
