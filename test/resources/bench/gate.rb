# frozen_string_literal: true

require "openssl"

# Checks a signed token, and tells the backend whose it is.
lambda do |env|
  payload, signature = env["HTTP_AUTHORIZATION"].to_s.sub("Bearer ", "").split(".", 2)
  next [401, {}, []] unless signature
  expected = [OpenSSL::HMAC.digest("SHA1", "the bench's secret", payload)].pack("m0")
  next [401, {}, []] unless expected == signature
  claims = JSON.parse(payload.unpack("m").first)
  next [401, {}, []] if claims["exp"] < Time.now.to_i
  [399, { "x-fallthru-proxy-header-x-user" => claims["sub"] }, []]
end
