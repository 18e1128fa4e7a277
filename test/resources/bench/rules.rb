# frozen_string_literal: true

# The rules of an edge: blocked clients, moved pages, devices, experiments and security headers.
class Rules
  BLOCKED_AGENTS = [/sqlmap/i, /nikto/i, /masscan/i, /\bzgrab\b/i].freeze
  BLOCKED_PATHS = [/\.(?:bak|sql|ini)\z/, %r{\A/wp-(?:admin|login)}, /\.\./].freeze
  MOVED = (1..200).each_with_object({}) { |number, all| all["/old/#{number}"] = "/articles/#{number}" }.freeze
  EXPERIMENTS = { "checkout" => 50, "banner" => 10, "search" => 25 }.freeze
  TRACKING = %w[utm_source utm_medium utm_campaign gclid].freeze
  SECURITY = {
    "strict-transport-security" => "max-age=31536000", "x-content-type-options" => "nosniff",
    "referrer-policy" => "same-origin", "content-security-policy" => "default-src 'self'"
  }.freeze

  def call(env)
    path = env["PATH_INFO"]
    agent = env["HTTP_USER_AGENT"].to_s
    return [403, {}, ["blocked\n"]] if blocked?(path, agent)
    return [301, { "location" => MOVED[path] }, []] if MOVED.key?(path)

    groups = experiments(user(env["HTTP_COOKIE"].to_s))
    headers = SECURITY.merge("content-type" => "text/plain", "x-device" => device(agent), "x-groups" => groups)
    [200, headers, ["#{canonical(path, env["QUERY_STRING"])} #{headers["x-device"]} #{groups}\n"]]
  end

  def blocked?(path, agent)
    BLOCKED_AGENTS.any? { |pattern| pattern =~ agent } || BLOCKED_PATHS.any? { |pattern| pattern =~ path }
  end

  def user(cookies)
    match = /(?:\A|; )user=([^;]+)/.match(cookies)
    match ? match[1] : "anonymous"
  end

  def device(agent)
    case agent
    when /iPad|Tablet/ then "tablet"
    when /Mobile|Android/ then "phone"
    else "desktop"
    end
  end

  def experiments(user)
    EXPERIMENTS.map do |name, percent|
      bucket = "#{name}:#{user}".bytes.inject { |hash, byte| ((hash * 31) + byte) % 65_521 } % 100
      "#{name}=#{bucket < percent ? "b" : "a"}"
    end.join(",")
  end

  def canonical(path, query)
    kept = query.split("&").reject { |pair| TRACKING.include?(pair.split("=").first) }.sort
    kept.empty? ? path.downcase : "#{path.downcase}?#{kept.join("&")}"
  end
end

Rules.new
