# frozen_string_literal: true

describe "acl" do
  def rules(&) = load_handler { acl(&) }

  # What a helper gives in a condition.
  def seen(target = "/", **options, &helper)
    value = nil
    question = helper
    request(rules { allow { value = instance_eval(&question) } }, target, **options)
    value
  end

  it "passes on a request that no rule matches" do
    _(request(rules { deny { false } })).must_be :declined?
  end

  it "lets the first matching rule decide, even if it passes the request on" do
    app = rules do
      allow { path == "/open" }
      deny
    end
    _(request(app, "/open")).must_be :declined?
    _(app.call("PATH_INFO" => "/other")).must_equal [403, {}, ["Forbidden"]]
  end

  it "redirects, responds and uses other apps" do
    app = rules do
      redirect("/a") { path == "/1" }
      redirect("/b", 301) { path == "/2" }
      respond(418) { path == "/3" }
      respond(200, { "a" => "b" }, ["hi"]) { path == "/4" }
      use(->(env) { [201, {}, [env["PATH_INFO"]]] })
    end
    _((1..5).map { app.call("PATH_INFO" => "/#{_1}") }).must_equal [
      [302, { "location" => "/a" }, []], [301, { "location" => "/b" }, []], [418, {}, []],
      [200, { "a" => "b" }, ["hi"]], [201, {}, ["/5"]]
    ]
  end

  it "evaluates a condition once" do
    count = 0
    request(rules { deny { count += 1 } })
    _(count).must_equal 1
  end

  it "shows conditions the request" do
    headers = { "x-api-key" => "k", "user-agent" => "ua", "content-type" => "a/b" }
    _(seen(method: "PUT", headers:) { [method, header("X-Api-Key"), user_agent, header("content-type"), header("no")] })
      .must_equal ["PUT", "k", "ua", "a/b", ""]
  end

  it "shows the path as file.dir resolves it" do
    %w[/admin/x /%61dmin/x /a/../admin/x //admin//x /./admin%2Fx /a/%2e%2e/admin/x].each do |spelling|
      _(seen(spelling) { path }).must_equal "/admin/x"
    end
    _(seen("/app/x", mount: "/app") { path }).must_equal "/x"
  end

  it "believes no x-forwarded-for by default" do
    headers = { "x-forwarded-for" => "203.0.113.9" }
    _(seen(headers:) { [addr, addr(false)] }).must_equal %w[127.0.0.1 127.0.0.1]
    _(seen(headers:, remote_addr: "10.0.0.1") { addr }).must_equal "10.0.0.1"
  end

  it "answers 425 if a rule needs the address of early data" do
    headers = { "early-data" => "1" }
    _(request(rules { allow { addr == "127.0.0.1" } }, headers:).status).must_equal 425
    _(request(rules { allow { path == "/" } }, headers:)).must_be :declined?
  end

  it "refuses a handler in which it would have no effect" do
    _(_ { load_handler { 2.times { acl { deny } } } }.must_raise(RuntimeError).message).must_match(/only once/)
    _(_ { load_handler { acl { deny } && proc {} } }.must_raise(RuntimeError).message).must_match(/is ignored/)
  end

  it "leaves names such as Rules and Request to scripts" do
    rules { allow }
    ours = Object.ancestors.select { _1.name&.start_with?("H2O") }
    _(ours).must_include H2O::ACL
    _(ours.flat_map(&:constants)).must_be_empty
  end

  it "may be required, though it need not be" do
    require "acl.rb"
    _(request(rules { deny }).status).must_equal 403
  end

  it "refuses a rule that no request can reach" do
    pass = ->(_) { [399, {}, []] }
    [proc { use(pass) }, proc { allow }, proc { deny }].each do |final|
      error = _ { rules { instance_eval(&final).deny { true } } }.must_raise ArgumentError
      _(error.message).must_match(/no request can reach this rule.*check\(app\)/)
    end
  end

  describe "check" do
    let(:app) do
      login = lambda do |env|
        next [401, {}, []] unless env["HTTP_NAME"]
        [399, { "x-fallthru-set-remote-user" => env["HTTP_NAME"], "set-cookie" => "a=1" }, []]
      end
      rules do
        check(login) { path != "/open" }
        check(->(_) { [399, { "Set-Cookie" => "b=2" }, []] })
        deny { path == "/admin" && user != "ann" }
      end
    end

    def as(name, path) = request(app, path, headers: { "name" => name })

    it "goes on to the next rule, which sees the user" do
      _([as(nil, "/admin"), as("bob", "/admin"), as("ann", "/admin"), as(nil, "/open")].map(&:status))
        .must_equal [401, 403, 399, 399]
    end

    it "keeps the variables and headers of every check, whatever the answer" do
      [as("bob", "/"), as("bob", "/admin")].each do |response|
        _(response.variables).must_equal("REMOTE_USER" => "bob")
        _(response["set-cookie"]).must_equal "a=1\nb=2"
      end
    end
  end
end
