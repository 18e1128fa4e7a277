# frozen_string_literal: true

# A JSON API: it reads a query, then filters, sorts, groups and pages a table.
class Search
  Station = Struct.new(:id, :name, :region, :height, :readings)

  REGIONS = %w[north south east west].freeze
  STATIONS = (1..120).map do |id|
    readings = (1..6).map { |hour| ((id * 31) + (hour * 17)) % 40 }
    Station.new(id, "Station #{(id * 7919) % 1000}", REGIONS[id % 4], (id * 373) % 2999, readings)
  end.freeze
  ORDERS = { "height" => ->(station) { station.height }, "id" => ->(station) { -station.id } }.freeze
  PAGE_SIZE = 5

  def call(env)
    query = parse(env["QUERY_STRING"])
    found = sort(filter(query), query.fetch("order", "id"))
    page = [query.fetch("page", "1").to_i, 1].max
    answer = { "total" => found.size, "page" => page, "regions" => count_regions(found),
               "stations" => (found[(page - 1) * PAGE_SIZE, PAGE_SIZE] || []).map { |station| describe(station) } }
    [200, { "content-type" => "application/json" }, [JSON.generate(answer)]]
  rescue ArgumentError => e
    [400, { "content-type" => "application/json" }, [JSON.generate("error" => e.message)]]
  end

  def parse(text)
    text.split("&").each_with_object({}) do |pair, query|
      name, value = pair.split("=", 2).map { |part| decode(part) }
      query[name] = value
    end
  end

  def decode(text)
    text.split("+").join(" ").gsub(/%\h\h/) { |escape| escape[1, 2].to_i(16).chr }
  end

  def filter(query)
    regions = query.key?("region") ? query["region"].split(",") : REGIONS
    least = query.fetch("above", "0").to_i
    text = query.fetch("q", "").downcase
    STATIONS.select do |station|
      regions.include?(station.region) && station.height >= least && station.name.downcase.include?(text)
    end
  end

  def sort(stations, order)
    key = ORDERS[order] || raise(ArgumentError, "unknown order #{order}")
    stations.sort { |one, other| key.call(one) <=> key.call(other) }
  end

  def count_regions(stations)
    stations.each_with_object(Hash.new(0)) { |station, counts| counts[station.region] += 1 }
  end

  def describe(station)
    { "id" => station.id, "name" => station.name, "region" => station.region, "height" => station.height,
      "lowest" => station.readings.min, "highest" => station.readings.max }
  end
end

Search.new
