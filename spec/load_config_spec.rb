# frozen_string_literal: true

require "tempfile"

describe "load_config" do
  def config(yaml)
    Tempfile.create("conf") do |file|
      File.write(file.path, yaml)
      load_config(file.path)
    end
  end

  it "routes by port and host, and needs nothing that only production has" do
    site = config(<<~YAML)
      access-log: /no/such/folder/log
      store.redis: redis://127.0.0.1:1
      hosts:
        "a.test:80":
          listen: 80
          paths: {/: {redirect: "https://a.test/"}}
        "a.test:443":
          listen: {port: 443, ssl: {certificate-file: /no/such.pem, key-file: /no/such.key}}
          listen: {port: 443, type: quic, ssl: {certificate-file: /no/such.pem, key-file: /no/such.key}}
          header.add: "x-frame-options: DENY"
          paths: {/: {fastcgi.spawn: "exec no-such-program"}}
    YAML
    stub_http_request("http://fastcgi/") { |env| [200, {}, [env["REQUEST_URI"], env["rack.input"].read]] }
    _(request(site, "/x")["location"]).must_equal "https://a.test/x"
    response = request(site, "https://other.test/x?y", method: "POST", body: "z")
    _([response.body, response["x-frame-options"]]).must_equal ["/x?yz", "DENY"]
  end

  it "takes a stub's network failure for a backend that is down, and fails for one without a stub" do
    site = config(<<~YAML)
      hosts:
        default:
          paths:
            /: {proxy.reverse.url: ["http://a.test/", "http://b.test/"]}
            /down: {proxy.reverse.url: "http://a.test/"}
            /other: {proxy.reverse.url: "http://c.test/"}
    YAML
    stub_http_request("http://a.test/") { [500, { "client-warning" => "connection refused" }, []] }
    stub_http_request("http://b.test/") { [200, {}, ["b"]] }
    _(Array.new(2) { request(site).body }).must_equal %w[b b]
    _(request(site, "/down").then { [_1.status, _1.errors] }).must_equal [502, ["backend a.test: connection refused"]]
    _(_ { request(site, "/other/x") }.must_raise(Minitest::Assertion).message).must_include "http://c.test/x"
  end

  it "raises the error that the server would print" do
    error = _ { config("hosts: {default: {paths: {/: {file.dri: .}}}}") }.must_raise RuntimeError
    _(error.message).must_match(/:1:\d+: unknown directive "file.dri"/)
  end

  2.times do |run|
    it "starts with an empty store and cache, which the config shares (#{run})" do
      site = config(<<~YAML)
        hosts:
          default:
            paths:
              /:
                mruby.handler: '->(_) { [399, { "x-count" => H2O::Store.incr("count").to_s }, []] }'
                cache: ON
                proxy.reverse.url: http://a.test/
      YAML
      fetches = 0
      stub_http_request { [200, { "cache-control" => "max-age=600" }, ["#{run} #{fetches += 1}"]] }
      _(H2O::Store.incr("count")).must_equal 1
      responses = Array.new(2) { request(site) }
      _(responses.map { [_1["x-count"], _1.body] }).must_equal [["2", "#{run} 1"], ["3", "#{run} 1"]]
    end
  end
end
