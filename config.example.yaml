# Every key, with example values. `gapwatch init` writes the few that you need, and docs/reference.md explains each.
state: gapwatch.db  # or gs://bucket/prefix

slack:  # told of every property; one entry or a list
  - token: ${SLACK_BOT_TOKEN}
    channel: analytics-alerts
  - webhook_url: ${SLACK_ON_CALL_WEBHOOK_URL}
    min_severity: critical
    mention: here
webhook:
  url: ${ALERTS_JSON_URL}
  min_severity: warning
  headers: {Authorization: "Bearer ${ALERTS_JSON_TOKEN}"}
  digest: false
notify:  # Apprise URLs: PagerDuty, Teams, Google Chat, email and others
  - ${TEAMS_URL}
  - {url: "${PAGERDUTY_URL}", min_severity: critical}
  - {url: "${ON_CALL_SMS_URL}", min_severity: critical, pager: true}
heartbeat_url: ${HEARTBEAT_URL}
remind_after: 4h
deadline: 2m

defaults:  # any property key; a property's own value wins
  events: [page_view, add_to_cart, purchase]
  billing_project: agency-project
  max_bytes_billed: 20GiB
  sensitivity: normal
  stale_after: 30m

properties:
  # All that is required.
  - name: bakery
    dataset: bakery-project.analytics_111111111

  - name: acme
    dataset: acme-project.analytics_123456789
    timezone: America/New_York
    country: US
    special_days: [2026-07-14, 2026-08-03..2026-08-14]
    location: US
    credentials: keys/acme.json
    ga4_api: true
    export_lag: 5m
    read_dimensions: true
    read_parameters: true
    required: {generate_lead: [form_id]}
    rules:
      - {event: page_view, min_per_hour: 50}
      - {event: add_to_cart, min_percent_of_median: 40}
      - {event: generate_lead, min_per_day: 1}
      - {event: purchase, max_per_hour: 500}
      - {where: {hostname: checkout.acme.example}, min_per_hour: 5}
    slack: {webhook_url: "${ACME_WEBHOOK_URL}", client: true}
    measurement_id: G-ABC123XYZ9
    orders:
      shopify:
        shop: acme.myshopify.com
        client_id: ${SHOPIFY_CLIENT_ID}
        client_secret: ${SHOPIFY_CLIENT_SECRET}
        # token: ${SHOPIFY_TOKEN}
      attributes: {client_id: my_client_id, session_id: my_session_id}
      tracked: [renewal]  # overrules what is learned from GA4
      untracked: [Bank Deposit]
    sgtm:
      project: acme-project
      service: server-side-tagging
    recover:
      dataset: analytics_recovered_123456789
      table: purchase_events_recovered
      view: purchases_united
      events_table: other_events_recovered
    fill:
      api_secret: ${GA4_API_SECRET}
      consent_attribute: analytics_consent
      consent_countries: [CA]
      in_app_channels: [Gemini, Instagram]
      channels: [pos]
      renewals: separate_user
      refunds: false
      cancellations: false
      development_store: false
      pause_after_doubles: 3
      pause_above_percent: 5
      metafield: false
    realtime:
      events: [sign_up]
      dataset: analytics_reporting_123456789
      table: realtime_123456789
    reports:
      first_notice: templates/first_notice.txt
      update: templates/update.txt
      final_summary: templates/final_summary.txt

  - name: warehouse-shop
    dataset: shop-project.analytics_222222222
    sgtm:
      table: shop-project.sgtm_logs.run_googleapis_com_requests
    orders:
      table: shop-project.sales.orders
      columns:  # not needed for Fivetran's or Airbyte's tables
        id: order_id
        name: order_name
        number: order_number
        confirmation_number: confirmation
        checkout_token: checkout_token
        created_at: placed_at
        cancelled_at: cancelled_at
        test: is_test
        status: financial_status
        payment_method: gateway
        channel: source_name
        currency: currency
        total: total
        subtotal: subtotal
        tax: tax
        shipping: shipping
        refunded: total_refunded
        country: billing_country
        client_id: ga_client_id
        session_id: ga_session_id
        consent: analytics_consent
        attributes: note_attributes

  - name: local-files
    path: exports/local-files
    property_id: "333333333"
    orders:
      csv: orders_export.csv  # Shopify's, WooCommerce's, Magento's or Stripe's; any other needs columns
      currency: EUR
      timezone: Europe/Berlin
    sgtm: {file: outage_events.json}
    recover: {path: recovered}
    realtime: {folder: reporting}

tables:  # any other table that should keep filling
  - name: meta-ads
    table: acme-project.ads.meta_insights  # or path
    time_column: synced_at

# endpoints:  # for regional or private endpoints, and emulators
#   bigquery: http://127.0.0.1:9050
#   analytics_data: https://analyticsdata.googleapis.com
#   analytics_admin: https://analyticsadmin.googleapis.com
#   logging: https://logging.googleapis.com
#   storage: https://storage.googleapis.com
#   measurement_protocol: https://region1.google-analytics.com
#   shopify: https://acme.myshopify.com
#   slack: https://slack.com/api
#   status_feed: https://ads.google.com/status/publisher
