# frozen_string_literal: true

# A storefront: a router, cookies, languages, JSON and templates.
class Shop
  PRODUCTS = (1..40).map do |id|
    { "id" => id, "name" => "Teapot <#{id}> & cup", "cents" => 450 + (id * 125), "shelf" => %w[tea cups pots][id % 3] }
  end.freeze
  WORDS = {
    "en" => { "title" => "Our shop", "cart" => "Cart", "greeting" => "Welcome" },
    "de" => { "title" => "Unser Laden", "cart" => "Warenkorb", "greeting" => "Willkommen" },
    "fr" => { "title" => "Notre boutique", "cart" => "Panier", "greeting" => "Bienvenue" }
  }.freeze
  ENTITIES = { "&" => "&amp;", "<" => "&lt;", ">" => "&gt;", '"' => "&quot;" }.freeze
  LAYOUT = <<-HTML
    <!DOCTYPE html><html lang="{{language}}"><title>{{title}}</title>
    <header>{{greeting}}, {{user}} | {{cart}}: {{items}}</header><main>{{content}}</main></html>
  HTML
  ROUTES = [
    [%r{\A/\z}, :front],
    [%r{\A/shelves/([a-z]+)\z}, :shelf],
    [%r{\A/products/(\d+)\z}, :product],
    [%r{\A/api/products/(\d+)\z}, :product_json],
    [%r{\A/api/cart\z}, :cart_json]
  ].freeze

  def call(env)
    visitor = { cookies: cookies(env["HTTP_COOKIE"]), language: language(env["HTTP_ACCEPT_LANGUAGE"]) }
    ROUTES.each do |pattern, action|
      match = pattern.match(env["PATH_INFO"])
      return send(action, visitor, match[1]) if match
    end
    [404, { "content-type" => "text/plain" }, ["not found\n"]]
  end

  def front(visitor, _name)
    page(visitor, list(PRODUCTS.first(6)))
  end

  def shelf(visitor, name)
    page(visitor, list(PRODUCTS.select { |item| item["shelf"] == name }.first(8)))
  end

  def product(visitor, id)
    item = find(id)
    page(visitor, "<h1>#{escape(item["name"])}</h1><p>#{price(item["cents"])}</p>")
  end

  def product_json(visitor, id)
    json(find(id).merge("language" => visitor[:language]))
  end

  def cart_json(visitor, _name)
    items = cart(visitor).map { |id| find(id) }
    json("items" => items, "total" => price(items.inject(0) { |sum, item| sum + item["cents"] }))
  end

  def cookies(header)
    header.to_s.split("; ").each_with_object({}) do |pair, all|
      name, value = pair.split("=", 2)
      all[name] = value
    end
  end

  def language(header)
    wishes = header.to_s.split(",").map do |wish|
      tag, weight = wish.strip.split(";q=")
      [tag[0, 2].downcase, weight ? weight.to_f : 1.0]
    end
    best = wishes.select { |tag, _| WORDS.key?(tag) }.max_by { |_, weight| weight }
    best ? best[0] : "en"
  end

  def cart(visitor)
    visitor[:cookies].fetch("cart", "").split(".")
  end

  def find(id)
    PRODUCTS[(id.to_i - 1) % PRODUCTS.size]
  end

  def price(cents)
    "#{(cents / 100).floor}.#{(cents % 100).to_s.rjust(2, "0")} EUR"
  end

  def escape(text)
    text.gsub(/[&<>"]/) { |character| ENTITIES[character] }
  end

  def list(items)
    rows = items.map do |item|
      "<li><a href=\"/products/#{item["id"]}\">#{escape(item["name"])}</a> #{price(item["cents"])}</li>"
    end
    "<ul>#{rows.join}</ul>"
  end

  def page(visitor, content)
    values = WORDS[visitor[:language]].merge(
      "language" => visitor[:language], "user" => escape(visitor[:cookies].fetch("user", "guest")),
      "items" => cart(visitor).size.to_s, "content" => content
    )
    html = LAYOUT.gsub(/\{\{\w+\}\}/) { |tag| values[tag[2..-3]] }
    [200, { "content-type" => "text/html; charset=utf-8", "vary" => "accept-language, cookie" }, [html]]
  end

  def json(value)
    [200, { "content-type" => "application/json", "cache-control" => "private" }, [JSON.generate(value)]]
  end
end

Shop.new
