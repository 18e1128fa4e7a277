# frozen_string_literal: true

describe "the spec helper" do
  def echo(*keys) = ->(env) { [200, {}, [env.values_at(*keys).join(" ")]] }

  it "builds the env that the server would" do
    app = echo("REQUEST_METHOD", "rack.url_scheme", "HTTP_HOST", "SCRIPT_NAME", "PATH_INFO", "QUERY_STRING",
               "REMOTE_ADDR", "HTTP_X_A")
    status, _headers, body = request(app, "https://a.test/app/b%20c?d", method: "PUT", mount: "/app",
                                                                        remote_addr: "::1", headers: { "x-a" => "e" })
    _([status, body]).must_equal [200, "PUT https a.test /app /b%20c d ::1 e"]
  end

  it "stubs an upstream as it does a host" do
    stub_http_request("upstream://app") { |env| [200, {}, [env["PATH_INFO"]]] }
    _(request(->(_) { http_request("upstream://app/users", hash_key: 7).join }).body).must_equal "/users"
  end

  it "gives the body through rack.input" do
    app = ->(env) { [200, {}, [env["CONTENT_LENGTH"], env["rack.input"].read]] }
    _(request(app, method: "POST", body: "abc").body).must_equal "3abc"
  end

  it "checks the response as the server does" do
    response = request(->(_) { [200, { "a b" => "c" }, []] })
    _(response.status).must_equal 500
    _(response.errors.first).must_include 'invalid header name "a b"'
  end

  it "raises what the handler raises" do
    _ { request(->(_) { raise KeyError }) }.must_raise KeyError
  end

  it "shows what a 399 asks for" do
    headers = { "x-a" => "b", "x-fallthru-proxy-url" => "http://b.test/", "x-fallthru-proxy-header-x-c" => "d" }
    response = request(->(_) { [399, headers, []] })
    _(response["x-a"]).must_equal "b"
    _([response.proxy_url, response.proxy_headers]).must_equal ["http://b.test/", { "x-c" => "d" }]
  end

  it "collects early hints" do
    app = lambda do |env|
      env["rack.early_hints"].call("link" => "</a.css>")
      [200, {}, []]
    end
    _(request(app).early_hints).must_equal [{ "link" => "</a.css>" }]
  end

  it "answers http_request from the latest stub that matches" do
    stub_http_request { [500, {}, []] }
    stub_http_request("http://api.test/", echo("REQUEST_METHOD", "REQUEST_URI"))
    _(request(->(_) { http_request("http://api.test/a?b", method: "POST").join }).body).must_equal "POST /a?b"
  end

  it "fails on an http_request that is not stubbed, even if the handler hides it" do
    app = lambda do |_env|
      http_request("http://127.0.0.1/a").join
    rescue Exception # rubocop:disable Lint/RescueException
      [200, {}, []]
    end
    error = _ { request(app) }.must_raise Minitest::Assertion
    _(error.message).must_include "http_request to http://127.0.0.1/a is not stubbed"
  end

  it "fails on an assertion that fails in a task" do
    task { flunk "on purpose, in a task" }
    _(_ { after_teardown }.must_raise(Minitest::Assertion).message).must_equal "on purpose, in a task"
  end

  it "shows how two long values differ" do
    error = _ { _("same\nnew\n").must_equal "same\nold\n" }.must_raise Minitest::Assertion
    _(error.message).must_include "\n-old\n+new\n"
  end

  it "stubs H2O.next and H2O.reprocess" do
    stub_next echo("PATH_INFO")
    stub_reprocess echo("HTTP_HOST", "PATH_INFO")
    _(request(H2O.next, "/a").body).must_equal "/a"
    _(request(->(env) { H2O.reprocess.call(env.merge("PATH_INFO" => "/b")) }).body).must_equal "localhost /b"
    _(request(->(env) { H2O.reprocess.call(env.merge("HTTP_HOST" => "b.test")) }).body).must_equal "b.test /"
  end

  it "fails on an H2O.next that is not stubbed" do
    _(_ { request(H2O.next) }.must_raise(Minitest::Assertion).message).must_include "H2O.next is not stubbed"
  end

  it "runs requests side by side" do
    channel = H2O::Channel.new
    first = start_request(->(_) { [200, {}, [channel.shift]] })
    request(->(_) { [200, {}, []].tap { channel.push(H2O.offload { "from the second" }) } })
    _(first.body).must_equal "from the second"
  end

  it "lets the client leave" do
    events = H2O::Channel.new
    response = start_request(lambda do |_env|
      H2O.cancel_if_client_leaves
      events.push(:started)
      sleep
    ensure
      events.push(H2O.client_left?)
    end)
    _(events.shift).must_equal :started
    response.leave
    _(events.shift).must_equal true
  end

  it "loads a handler file" do
    _(request(load_handler(File.expand_path("../conf/examples/hello.rb", __dir__))).status).must_equal 200
  end
end
