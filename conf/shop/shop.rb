# frozen_string_literal: true

# A shop that leaves all caching to the server in front of it. Each response says who may keep it and for how long,
# and its Surrogate-Key says what it shows.
class Shop
  FIRST_PRICES = { "teapot" => 18, "kettle" => 32, "strainer" => 4 }.freeze
  PRODUCT = Regexp.union(FIRST_PRICES.keys)

  HTML = { "content-type" => "text/html; charset=utf-8" }.freeze
  SHARED = HTML.merge("cache-control" => "public, s-maxage=300, stale-if-error=86400").freeze
  TEMPLATE = SHARED.merge("surrogate-control" => 'content="ESI/1.0"').freeze

  def call(env)
    case "#{env["REQUEST_METHOD"].sub("HEAD", "GET")} #{env["PATH_INFO"]}"
    when "GET /" then page("Tea things", FIRST_PRICES.keys.map { offer(_1) }.join)
    when %r{\AGET /products/(#{PRODUCT})\z}o then page("The #{Regexp.last_match(1)}", offer(Regexp.last_match(1)))
    when %r{\AGET /fragments/prices/(#{PRODUCT})\z}o then price(Regexp.last_match(1))
    when "GET /fragments/cart" then cart(env)
    when %r{\APOST /admin/prices/(#{PRODUCT})\z}o then change_price(Regexp.last_match(1), env["rack.input"].read(16))
    else [404, HTML, ["Not found\n"]]
    end
  end

  private

  def page(title, content)
    [200, TEMPLATE.merge("surrogate-key" => "pages"), [<<~HTML]]
      <!doctype html>
      <title>#{title}</title>
      <esi:try>
        <esi:attempt><p><esi:include src="/fragments/cart"/></p></esi:attempt>
        <esi:except><p>Your cart will be back shortly.</p></esi:except>
      </esi:try>
      <h1>#{title}</h1>
      #{content}
    HTML
  end

  def offer(name) = %(<p><a href="/products/#{name}">#{name}</a>: <esi:include src="/fragments/prices/#{name}"/></p>\n)

  def price_of(name) = H2O::Store.get("price:#{name}") || FIRST_PRICES[name]

  def price(name) = [200, SHARED.merge("surrogate-key" => "prices #{name}"), ["#{price_of(name)} euros"]]

  def cart(env)
    names = env["HTTP_COOKIE"].to_s[/(?:\A|; )cart=([^;]*)/, 1].to_s.scan(PRODUCT)
    total = names.sum { price_of(_1) }
    text = names.empty? ? "Your cart is empty." : "In your cart: #{names.join(", ")}, #{total} euros."
    [200, HTML.merge("cache-control" => "private, no-store"), [text]]
  end

  def change_price(name, text)
    euros = Integer(text.to_s, 10, exception: false)
    return [400, HTML, ["A price is a whole number of euros.\n"]] unless euros&.positive?

    H2O::Store.set("price:#{name}", euros)
    [204, { "x-purge-tags" => name }, []]
  end
end

Shop.new
