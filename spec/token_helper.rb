# frozen_string_literal: true

require "json"

# Signs tokens with the JDK alone, so that the specs do not test the JOSE library against itself.
class SigningKey
  CURVES = { "ES256" => ["P-256", 256], "ES384" => ["P-384", 384], "ES512" => ["P-521", 521] }.freeze
  SIGNATURES = { "RS256" => "SHA256withRSA", "RS512" => "SHA512withRSA", "EdDSA" => "Ed25519",
                 "ES256" => "SHA256withECDSAinP1363Format", "ES384" => "SHA384withECDSAinP1363Format",
                 "ES512" => "SHA512withECDSAinP1363Format" }.freeze

  class << self
    # Making an RSA key is slow, so specs share them.
    def [](algorithm, id = "one") = (@made ||= {})[[algorithm, id]] ||= new(algorithm, id)

    def encode(bytes) = [bytes].pack("m0").tr("+/", "-_").delete("=")

    def token(header, claims)
      signed = [header, claims].map { encode(_1.is_a?(String) ? _1 : JSON.generate(_1)) }.join(".")
      "#{signed}.#{encode(String.from_java_bytes(yield(signed.to_java_bytes)))}"
    end

    def hmac_token(secret, claims, header = {})
      mac = javax.crypto.Mac.getInstance("HmacSHA256")
      mac.init(javax.crypto.spec.SecretKeySpec.new(secret.to_java_bytes, "HmacSHA256"))
      token({ alg: "HS256", **header }, claims) { mac.doFinal(_1) }
    end
  end

  def initialize(algorithm, id, bits = 2048)
    @algorithm = algorithm
    @id = id
    @type = { "R" => "RSA", "E" => CURVES.key?(algorithm) ? "EC" : "Ed25519" }.fetch(algorithm[0])
    generator = java.security.KeyPairGenerator.getInstance(@type)
    generator.java_send(:initialize, [Java::int], CURVES.dig(algorithm, 1) || bits) unless @type == "Ed25519"
    @pair = generator.generateKeyPair
  end

  def sign(claims, header = {})
    header = { alg: @algorithm, kid: @id, **header }.compact
    signature = java.security.Signature.getInstance(SIGNATURES.fetch(header[:alg]))
    signature.initSign(@pair.getPrivate)
    SigningKey.token(header, claims) do |bytes|
      signature.update(bytes)
      signature.sign
    end
  end

  def pem = "-----BEGIN PUBLIC KEY-----\n#{[der].pack("m")}-----END PUBLIC KEY-----\n"

  def jwk = { kid: @id, **members }

  private

  def der = String.from_java_bytes(@pair.getPublic.getEncoded)

  # The DER of each kind of key ends with its raw bytes.
  def members
    case @type
    when "RSA" then { kty: "RSA", n: SigningKey.encode(der[-261, 256]), e: "AQAB" }
    when "Ed25519" then { kty: "OKP", crv: "Ed25519", x: SigningKey.encode(der[-32..]) }
    else
      curve, bits = CURVES[@algorithm]
      size = (bits + 7) / 8
      { kty: "EC", crv: curve, x: SigningKey.encode(der[-2 * size, size]), y: SigningKey.encode(der[-size..]) }
    end
  end
end

# Moves the clocks that the handlers read.
module TimeTravel
  def later(seconds, &)
    real = Process.method(:clock_gettime)
    moved = ->(clock, unit = nil) { unit ? real.call(clock, unit) : real.call(clock) + seconds }
    Time.stub(:now, Time.now + seconds) { Process.stub(:clock_gettime, moved, &) }
  end
end
