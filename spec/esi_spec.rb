# frozen_string_literal: true

require "esi.rb"
require "esi_helper"
require "tempfile"
require "zlib"

describe ESI do
  include ESIHelper

  describe "include" do
    it "puts fragments in place, nested ones too" do
      fragments "/a" => 'A<esi:include src="sub/b"/>', "/sub/b" => 'B<esi:include src="c?x=1&amp;y"/>',
                "/sub/c?x=1&y" => "C"
      _(render('<p><esi:include src="/a"/>, <esi:include src=\'a\'></esi:include></p>')).must_equal "<p>ABC, ABC</p>"
    end

    it "fetches side by side, and sends the head before the slowest arrives" do
      gate = H2O::Channel.new
      fragments "/slow" => -> { gate.shift }, "/quick" => -> { "quick".tap { asked << :quick } }
      chunks = []
      start_request(esi('head <esi:include src="/slow"/> <esi:include src="/quick"/>')).each_chunk do |chunk|
        sleep 0.001 until asked.include?(:quick)
        gate.push("slow") if chunks.empty?
        chunks << chunk
      end
      _(chunks.first).must_equal "head "
      _(chunks.join).must_equal "head slow quick"
    end

    it "falls back on alt, then on onerror, and logs why" do
      fragments "/alt" => "alt"
      page = request(esi('<esi:include src="/no" alt="/alt"/>|<esi:include src="/no" alt="/no" onerror="continue"/>|'))
      _(page.body).must_equal "alt||"
      _(page.errors.first).must_equal 'ESI: cannot include "/no": status 404'
    end

    it "breaks the page off if nothing catches a failure" do
      fragments({})
      _ { render('a<esi:include src="/no"/>b') }.must_raise H2O::BrokenBody
    end

    it "never passes a broken fragment off as whole" do
      broken = Enumerator.new { |out| out << "half" << (sleep(0.001) && raise("midway")) }
      fragments "/a" => [200, {}, broken],
                "/gz" => [200, { "content-encoding" => "gzip" }, [Zlib.gzip("x" * 99)[0..-5]]]
      page = request(esi('<esi:include src="/a" onerror="continue"/><esi:include src="/gz" onerror="continue"/>.'))
      _(page.body).must_equal "."
      _(page.errors.grep(/ESI: cannot include.*(broke|breaks) off/).size).must_equal 2
    end

    it "takes the page's own host on a default port for itself, under either scheme" do
      fragments "/f" => "F"
      tag = '<esi:include src="%s" onerror="continue"/>'
      %w[http://shop.test/ https://shop.test/ http://shop.test:80/].each do |page|
        sources = %w[https://shop.test/f http://SHOP.test:80/a/../f //shop.test/f https://shop.test:8443/f]
        _(sources.map { render(tag % _1, page) }).must_equal ["F", "F", "F", ""]
      end
    end

    it "fetches a source with brackets, as Magento writes it" do
      fragments "/f/[%22menu%22]/" => "bare", "/f/%5B%22menu%22%5D/" => "escaped"
      %w[/f/[%22menu%22]/ f/[%22menu%22]/ http://localhost/f/[%22menu%22]/ /f/[&quot;menu&quot;]/].each do |src|
        _(render(%(<esi:include src="#{src}"/>))).must_equal "bare"
      end
      _(render('<esi:include src="/f/%5B%22menu%22%5D/"/>')).must_equal "escaped"
    end

    it "parses only HTML fragments" do
      fragments "/json" => [200, { "content-type" => "application/json" }, ["<esi:comment/>"]]
      _(render('<esi:include src="/json"/>')).must_equal "<esi:comment/>"
    end
  end

  describe "markup" do
    let(:template) { <<~HTML.delete("\n") }
      é<!--esi <esi:include src="/a"/>--><!-- kept --><esi:remove><esi:include src="/no"/></esi:remove>
      <esi:comment text="a > b"/><esi:vars>$(HTTP_HOST)</esi:vars><esi:try><esi:attempt>x<esi:include src="/no"/>
      </esi:attempt><esi:except>except</esi:except></esi:try><esi:try><esi:attempt>ok</esi:attempt></esi:try><e <!--e
    HTML

    it "is the same wherever the chunks end" do
      fragments "/a" => "A"
      [template, *[1, 2, 7].map { |size| template.b.scan(/.{1,#{size}}/m) }].each do |chunks|
        _(render(chunks)).must_equal "é A<!-- kept -->localhostexceptok<e <!--e"
      end
    end

    it "survives stray quotes and unbalanced tags" do
      fragments "/a" => "A"
      page = request(esi(['1<esi:include src="/a"b"/>2</esi:try><esi:what/>3', '<esi:include src="/a"/>',
                          '<esi:vars>4<esi:include src="']))
      _(page.body).must_equal "123A4"
      _(page.errors.join).must_match(/malformed tag.*closes nothing.*esi:what.*never closed/)
    end

    it "is read by XML's rules" do
      fragments "/a?b&c=%C3%A9" => "1", "/a?x%3Ey" => "2", "/a%20b" => "3"
      tags = "<esi:include\r\n\tsrc = '&#47;a?b&#x26;c=&#233;' data-x.y='' />" \
             "<esi:include src='/a?x>y'></esi:include\n>" \
             "<esi:include src='/a\r\nb'/><esi:include src='/no' src='/no'/><esi:include src='/no'alt='/no'/>"
      page = request(esi(tags))
      _([page.body, page.errors.grep(/malformed/).size]).must_equal ["123", 2]
    end

    it "has the same limit on a tag wherever the chunks end" do
      { 8192 => "ab", 8193 => "a>b" }.each do |size, expected|
        text = "a#{"<esi:comment text='".ljust(size - 3, "x")}'/>b"
        _([render(text), render(text.scan(/.{1,1000}/))]).must_equal [expected] * 2
      end
    end

    it "reads every member of a gzip body, and refuses a damaged one" do
      members = Zlib.gzip("A<esi:comm") + Zlib.gzip("") + Zlib.gzip("ent/>B")
      gzip = ESIHelper::HTML.merge("content-encoding" => "gzip")
      fragments "/a" => [200, gzip, [members]], "/cut" => [200, gzip, [members[0..-2]]],
                "/sum" => [200, gzip, [members[0..-6] + "\0\0\0\0\0".b]], "/tail" => [200, gzip, [members + ("x" * 20)]]
      _([members, members.chars].map { request(esi(_1, gzip)).body }).must_equal %w[AB AB]
      pages = %w[a cut sum tail].map { render(%(<esi:include src="/#{_1}" onerror="continue"/>)) }
      _(pages).must_equal ["AB", "", "", ""]
      _ { request(esi(members[0..-2], gzip)) }.must_raise H2O::BrokenBody
    end

    it "reads a compressed template" do
      fragments "/a" => [200, { "content-encoding" => "deflate" }, [Zlib.deflate("A")]]
      page = request(esi(Zlib.gzip('<esi:include src="/a"/>!').chars, "content-encoding" => "gzip"))
      _([page.body, page["content-encoding"]]).must_equal ["A!", nil]
      _(request(esi("x", "content-encoding" => "br")).status).must_equal 502
    end
  end

  describe "variables" do
    let(:headers) do
      { "cookie" => "a=1; group=<b>'", "accept-language" => "da, en-gb;q=0.8", "user-agent" => "Mozilla/5.0 (X11)" }
    end

    it "are escaped in a page, and never become markup" do
      text = "$(HTTP_COOKIE{group}) $(QUERY_STRING{q}) $(HTTP_COOKIE{no}|'<i>') " \
             "$(HTTP_USER_AGENT{os}) $(HTTP_AUTHORIZATION)."
      _(render("<esi:vars>#{text}</esi:vars>$(HTTP_HOST)", "/?q=%3Cesi:include+src=/x/%3E", headers:))
        .must_equal "&lt;b&gt;&#39; &lt;esi:include src=/x/&gt; <i> UNIX .$(HTTP_HOST)"
    end

    it "take a key in quotes" do
      fragments "/v/1" => "found"
      both = "$(HTTP_COOKIE{'k'})/$(QUERY_STRING{'q'})"
      test = "$(HTTP_COOKIE{'k'})=='v' & $(QUERY_STRING{'q'})==1"
      template = %(<esi:vars>#{both}</esi:vars> <esi:include src="/#{both}"/> ) +
                 %(<esi:choose><esi:when test="#{test}">true</esi:when></esi:choose>)
      _(render(template, "/?q=1", headers: { "cookie" => "k=v" })).must_equal "v/1 found true"
    end

    it "hold cookies only in a template that declares its markup, or if the config says so" do
      comment = "<esi:vars>$(HTTP_COOKIE{a}|none) $(HTTP_HOST)</esi:vars>"
      page = request(esi(comment * 2), headers:)
      _(page.body).must_equal "none localhost" * 2
      _(page.errors.size).must_equal 1
      _(page.errors.first).must_match(/HTTP_COOKIE is empty.*Surrogate-Control.*cookies: true/)
      _(request(esi(comment, {}, cookies: true), headers:).body).must_equal "1 localhost"
    end

    it "keep cookies from the sources and tests of a fragment that does not declare its markup" do
      fragments "/x?" => "none", "/comment" => '<esi:include src="/x?$(HTTP_COOKIE{a})"/>', "/x" => "none",
                "/test" => '<esi:choose><esi:when test="$(HTTP_COOKIE{a})==1">told</esi:when></esi:choose>'
      _(render('<esi:include src="/comment"/><esi:include src="/test"/>', headers:)).must_equal "none"
    end

    it "are escaped in a source" do
      fragments "/u/a%2Fb%3F%26?q=a%2Fb%3F%26" => "found"
      _(render('<esi:include src="/u/$(QUERY_STRING{q})?$(QUERY_STRING)"/>', "/?q=a%2Fb%3F%26")).must_equal "found"
    end

    it "cannot lead a source out of its folder" do
      fragments "/u/1.2/a?.." => "found", "/a" => "above", "/u/..%2Fv/a" => "beside", "/u/%2e%2e/a" => "above"
      tag = '<esi:include src="/u/$(QUERY_STRING{q})/a" onerror="continue"/>'
      _(%w[/?q=.. /?q=../v].map { render(tag, _1) }).must_equal ["", ""]
      _(render(tag.sub("{q}", ""), "/?%2e%2e")).must_equal ""
      own_dots = '<esi:include src="/u/v/../$(QUERY_STRING{q})/a?$(QUERY_STRING{r})"/>'
      _(render(own_dots, "/?q=1.2&r=..")).must_equal "found"
    end

    {
      "$(HTTP_COOKIE{a})==1" => true, "$(HTTP_COOKIE{a}) != '1'" => false, "10 > 9" => true, "'b' <= 'a'" => false,
      "$(HTTP_ACCEPT_LANGUAGE{en})" => true, "$(HTTP_ACCEPT_LANGUAGE{de})" => false, "!$(HTTP_COOKIE{no})" => true,
      "$(HTTP_COOKIE{no}) != 'a'" => false, "$(HTTP_COOKIE{no}) == ''" => true, "1==1 | 1==2 & 1==2" => true,
      "(1==1 | 1==2) &amp;&amp; !(2>=2)" => false, "$(HTTP_COOKIE{no}|x) == 'x'" => true, "1 ==" => false,
      "#{"(" * 999}1" => false, "9007199254740993 == 9007199254740992" => false, "'007' == '7'" => false,
      "'1.10' != '1.1'" => true, "$(HTTP_COOKIE{a}) == '01'" => false, "$(HTTP_COOKIE{a}) == 1.0" => true,
      "#{"9" * 400} == #{"9" * 399}8" => false, "0.1 < 0.10000000000000000001" => true, "-0 == 0" => true,
      "-10 < -9.5" => true, "'10' > '9'" => true, "$(HTTP_COOKIE{no}) == $(HTTP_COOKIE{none})" => false,
      "$(HTTP_ACCEPT_LANGUAGE{d})" => false, "'é' == '&#233;'" => true
    }.each do |test, expected|
      it "finds #{test[0, 40]} to be #{expected}" do
        choice = %(<esi:when test="#{test}">true</esi:when><esi:otherwise>false</esi:otherwise>)
        _(render("<esi:choose> #{choice} </esi:choose>", headers:)).must_equal expected.to_s
      end
    end
  end

  describe "headers" do
    let(:conditions) { { "range" => "bytes=0-1", "if-none-match" => '"v"', "accept-encoding" => "br, gzip" } }

    it "keep ranges, conditions and validators apart from the page" do
      seen = []
      stub_reprocess { |env| [200, { "cache-control" => "public, max-age=600" }, ["A"]].tap { seen << env } }
      own = { "content-type" => "text/html", "etag" => '"v"', "content-length" => "23",
              "cache-control" => "public, max-age=9", "surrogate-control" => 'content="ESI/1.0"' }
      origin = ->(env) { [200, own, ['<esi:include src="/a"/>']].tap { seen << env } }
      page = request(ESI.new(origin), headers: conditions)
      keys = %w[HTTP_RANGE HTTP_IF_NONE_MATCH HTTP_ACCEPT_ENCODING HTTP_SURROGATE_CAPABILITY]
      _(seen.map { _1.values_at(*keys) }).must_equal [[nil, nil, "gzip", 'd2o="Surrogate/1.0 ESI/1.0"']] * 2
      _([page.status, page.body]).must_equal [200, "A"]
      _(page.headers.keys & %w[etag surrogate-control]).must_be_empty
      _(request(ESI.new(origin), headers: conditions)["cache-control"]).must_equal "private, max-age=9"
    end

    it "still work for what is no template" do
      own = { "content-type" => "video/mp4", "etag" => '"v"', "accept-ranges" => "bytes" }
      app = ESI.new(->(env) { [env["HTTP_RANGE"] ? 206 : 200, own, ["<esi:comment/>"]] })
      _(request(app).body).must_equal "<esi:comment/>"
      _(request(app, headers: conditions).status).must_equal 304
      _(request(app, headers: conditions.slice("range")).status).must_equal 206
    end

    it "can ask for other types to be parsed" do
      _(request(esi("<esi:comment/>", "content-type" => "text/xml",
                                      "surrogate-control" => 'content="ESI/1.0"')).body).must_equal ""
      _(request(esi("<esi:comment/>", {}, require_control: true)).body).must_equal "<esi:comment/>"
    end

    describe "of HTML without markup" do
      let(:own) { { "etag" => '"v"', "cache-control" => "public, max-age=9", "cdn-cache-control" => "max-age=9" } }
      let(:html) { "<p>#{"<e <!--esign--> " * 9000}</p>" }

      it "stay as they are if it has a known length" do
        [html, trickle([html[0, 9], html[9..]])].each do |body|
          headers = ESIHelper::HTML.merge(own, "content-length" => html.size.to_s)
          app = ESI.new(->(_) { [200, headers, body.is_a?(String) ? [body] : body] })
          _(request(app).to_a).must_equal [200, headers, html]
          _(request(app, method: "HEAD").headers).must_equal headers
          _(request(app, headers: { "if-none-match" => 'W/"v"' }).status).must_equal 304
        end
      end

      it "stay with its compressed bytes" do
        packed = Zlib.gzip(html)
        page = request(esi(packed, own.merge("content-encoding" => "gzip")), headers: { "accept-encoding" => "gzip" })
        _([page.body.b, page["content-encoding"], page["etag"]]).must_equal [packed, "gzip", '"v"']
      end

      it "are a page's if markup comes at its very end" do
        page = request(esi("#{html}<esi:comment/>", own))
        _([page.body, page["etag"], page["cdn-cache-control"]]).must_equal [html, nil, nil]
      end
    end

    describe "for caches" do
      let(:own) do
        { "cache-control" => "public, max-age=600, s-maxage=600, stale-if-error=600, immutable",
          "cdn-cache-control" => "max-age=600", "x-cdn-cache-control" => "max-age=600", "edge-control" => "max-age=600",
          "surrogate-control" => "max-age=600", "expires" => "Fri, 01 Jan 2100 00:00:00 GMT" }
      end

      {
        "public, max-age=60" => /\Aprivate, max-age=(60|59|58)\z/, "public, max-age=900" => /\Aprivate, max-age=600\z/,
        "s-maxage=60" => /\Aprivate, max-age=0\z/
      }.each do |control, expected|
        it "allow no more than a cached fragment with #{control}" do
          fragments "/a" => [200, { "cache-control" => control, "vary" => "x-key" }, ["A"]]
          page = Array.new(2) { request(esi('<esi:include src="/a"/>', own)) }.last
          _(page["cache-control"]).must_match expected
          _(page.headers.keys & own.keys).must_equal ["cache-control"]
          _([page["vary"], page["content-length"]]).must_equal %w[x-key 1]
        end
      end

      it "allow no reuse with a private fragment" do
        { "private" => /no-store|max-age=0/, "private, no-store" => /no-store/ }.each do |control, expected|
          fragments "/a" => [200, { "cache-control" => control }, ["A"]]
          page = request(esi('<esi:include src="/a"/>', own))
          _(page["cache-control"]).must_match(/\Aprivate, (#{expected})\z/)
          _(page.headers.keys & own.keys).must_equal ["cache-control"]
        end
      end

      it "allow nothing if they leave before a fragment has come" do
        gate = H2O::Channel.new
        fragments "/a" => -> { gate.shift }
        page = start_request(esi('<esi:include src="/a"/>', own))
        _(page["cache-control"]).must_equal "private, no-store"
        gate.push("A")
        _(page.body).must_equal "A"
      end
    end
  end

  describe "around an app" do
    let(:template) { 'a<esi:include src="/b"/>c' }

    before { fragments "/b" => "b" }

    it "takes any kind of body, and closes it once" do
      file = Tempfile.new.tap { _1.write(template) && _1.flush }
      text = template
      bodies = { each: proc { |&block| block.call(text) }, to_ary: -> { [text] }, to_path: -> { file.path },
                 call: ->(stream) { (stream << text).close } }
      bodies.each do |name, method|
        closed = H2O::Channel.new
        body = Object.new
        body.define_singleton_method(name, &method)
        body.define_singleton_method(:close) { closed.push(name) }
        _(request(ESI.new(->(_) { [200, ESIHelper::HTML, body] })).body).must_equal "abc"
        closed.push(:end) if closed.shift == name
        _(closed.shift).must_equal :end
      end
    end

    it "gives the app its env, and gives back what is no template as it came" do
      response = [200, { "content-type" => "text/plain" }, [template]]
      inner = ESI.new(->(env) { env["my.user"] == :ann ? response : [500, {}, []] })
      request(->(env) { inner.call(env.merge("my.user" => :ann)).tap { asked << _1 } })
      _(asked.first).must_be_same_as response
    end

    it "gives middleware a page that it can read" do
      stub_next { [200, ESIHelper::HTML.merge("set-cookie" => %w[a=1 b=2]), [template]] }
      [H2O.next, ->(env) { H2O.next.call(env) }].each do |app|
        inner = ESI.new(app)
        page = request(->(env) { inner.call(env).then { |code, headers, body| [code, headers, [body.join.upcase]] } })
        _([page.body, page["set-cookie"]]).must_equal ["ABC", "a=1\nb=2"]
      end
    end

    it "passes on the body of a POST, and fetches fragments by GET" do
      stub_reprocess { |env| [200, {}, [env.values_at("REQUEST_METHOD", "CONTENT_LENGTH").join]] }
      echo = stub_next { |env| [200, ESIHelper::HTML, [env["rack.input"].read, template]] }
      [H2O.next, echo].each { _(request(ESI.new(_1), method: "POST", body: "sent ").body).must_equal "sent aGETc" }
    end
  end

  describe "other hosts" do
    let(:headers) { { "cookie" => "sid=secret", "authorization" => "Bearer secret", "x-key" => "secret" } }
    let(:seen) { [] }

    before do
      stub_http_request do |env|
        seen << env.select { |_, value| value.to_s.include?("secret") }.keys
        nested = '<esi:include src="/x?$(HTTP_COOKIE{sid})"/><esi:include src="http://localhost/a" onerror="continue"/>'
        [200, ESIHelper::HTML.merge(ESIHelper::DECLARED), [env["PATH_INFO"] == "/nested" ? nested : "far"]]
      end
    end

    it "need to be allowed" do
      %w[http://other.test/ //other.test/ http://a.test:81/ http://a.test@other.test/
         file:///etc/passwd].each do |source|
        _(render(%(<esi:include src="#{source}" onerror="continue"/>), hosts: ["a.test"])).must_equal ""
      end
      _(seen).must_be_empty
    end

    it "learn nothing of the user, not even through their own markup" do
      _(render('<esi:include src="http://x.a.test/nested"/>', hosts: ["*.a.test"], headers:)).must_equal "far"
      _(seen).must_equal [[], []]
    end

    it "get credentials only when listed for that" do
      render('<esi:include src="https://a.test/"/>', credentials: ["a.test"], headers:)
      _(seen).must_equal [%w[HTTP_COOKIE HTTP_AUTHORIZATION]]
    end
  end

  describe "limits" do
    def error_of(template,
                 **options)
      request(esi("<esi:try><esi:attempt>#{template}</esi:attempt></esi:try>", {},
                  options)).errors.join
    end

    it "bound depth, count, size and time" do
      bomb = [200, { "content-encoding" => "gzip" }, [Zlib.gzip("x" * 2_000_000)]]
      fragments "/self" => '<esi:include src="/self"/>', "/a" => "12345", "/bomb" => bomb, "/never" => -> { sleep }
      _(error_of('<esi:include src="/self"/>')).must_include "max_depth of 5"
      _(error_of('<esi:include src="/a"/>' * 3, max_includes: 2)).must_include "max_includes of 2"
      _(error_of('<esi:include src="/a"/>' * 300, max_includes: 300,
                                                  max_page_bytes: 1000)).must_include "max_page_bytes"
      _(error_of('<esi:include src="/bomb"/>')).must_include "larger than 1048576 bytes"
      _(error_of('<esi:include src="/never"/>', timeout: 0.05)).must_include "within 0.05 s"
    end

    it "bound what a variable can be made to expand to" do
      headers = { "cookie" => "x" * 4000 }
      many = "$(HTTP_COOKIE)" * 100
      _ { render("<esi:vars>#{many}</esi:vars>", headers:, max_page_bytes: 9000) }.must_raise H2O::BrokenBody
      page = request(esi(%(<esi:include src="/#{many}" onerror="continue"/>), ESIHelper::DECLARED), headers:)
      _(page.errors.join).must_include "longer than 32768 bytes"
    end

    it "bound how deep elements nest" do
      _(render("#{"<esi:vars>" * 32}x")).must_equal "x"
      _ { render("#{"<esi:vars>" * 33}x") }.must_raise H2O::BrokenBody
    end

    it "are checked at load time" do
      _(_ { ESI.new(H2O.next, timeut: 1) }.must_raise(ArgumentError).message).must_include "unknown option :timeut"
      _ { ESI.new(H2O.next, hosts: "a.test") }.must_raise ArgumentError
    end
  end
end
