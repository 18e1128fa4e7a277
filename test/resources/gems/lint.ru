# frozen_string_literal: true

use Rack::Lint
run(lambda do |env|
  case env["PATH_INFO"]
  when "/stream" then [200, {}, ->(stream) { (stream << "streamed").flush.close }]
  when "/file" then Rack::Files.new(__dir__).call(env.merge("PATH_INFO" => "/lint.ru"))
  when "/partial" then [200, { "rack.hijack" => ->(stream) { stream.write("partial") && stream.close } }, []]
  when "/full"
    env["rack.hijack"].call.tap { _1.write("HTTP/1.1 200 OK\r\n\r\nfull") }.close
    [200, {}, []]
  else
    env["rack.early_hints"].call("link" => "</a.css>; rel=preload")
    env["rack.errors"].flush
    input = env["rack.input"]
    parts = [Rack.release[0], input.gets, input.read(1), input.read].compact.tap { input.close }
    [200, { "set-cookie" => %w[a=1 b=2] }, env["REQUEST_METHOD"] == "HEAD" ? [] : parts]
  end
end)
