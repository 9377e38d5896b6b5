<?php
// phpredis as a client, and as PHP's store of sessions.

function expect($actual, $expected) {
    if ($actual !== $expected) throw new Exception('got ' . var_export($actual, true));
}

['host' => $host, 'port' => $port] = parse_url(getenv('REDIS_URL'));
$redis = new Redis();
$redis->pconnect($host, $port);

// Serialized values
$cart = ['items' => ['tea', "\x00\xff"], 'total' => 4.5];
$redis->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_IGBINARY);
expect($redis->set('cart', $cart, ['nx', 'ex' => 1000]), true);
expect($redis->set('cart', [], ['nx']), false);
expect($redis->get('cart'), $cart);
$redis->setOption(Redis::OPT_SERIALIZER, Redis::SERIALIZER_NONE);

// Collections
$redis->zAdd('scores', 1.5, 'ada', 0.25, 'bob');
expect($redis->zRange('scores', 0, -1, true), ['bob' => 0.25, 'ada' => 1.5]);
$redis->xAdd('orders', '1-1', ['item' => 'tea']);
$redis->xGroup('CREATE', 'orders', 'packers', '0');
expect($redis->xReadGroup('packers', 'ada', ['orders' => '>']),
       ['orders' => ['1-1' => ['item' => 'tea']]]);

// Pipelines and scans
$redis->pipeline();
foreach (range(1, 1000) as $n) $redis->hSet('squares', "n$n", $n * $n);
expect($redis->exec(), array_fill(0, 1000, 1));
$squares = [];
$cursor = null;
do {
    $squares += $redis->hScan('squares', $cursor) ?: [];
} while ($cursor);
expect([count($squares), $squares['n12']], [1000, '144']);

// Transactions and scripts
$rival = new Redis();
$rival->connect($host, $port);
$redis->watch('stock');
$rival->set('stock', 5);
expect($redis->multi()->decr('stock')->exec(), false);
expect($redis->multi()->decr('stock')->get('stock')->exec(), [4, '4']);
$take = $redis->script('load', "return redis.call('DECRBY', KEYS[1], ARGV[1])");
expect($redis->evalSha($take, ['stock', 3], 1), 1);
expect($redis->info()['role'], 'master');

// Sessions, with locking
ini_set('session.save_handler', 'redis');
ini_set('session.save_path', "tcp://$host:$port");
ini_set('redis.session.locking_enabled', '1');
session_start();
$key = 'PHPREDIS_SESSION:' . session_id();
$_SESSION['cart'] = $cart;
expect($redis->exists("{$key}_LOCK"), 1);
session_write_close();
expect([$redis->exists($key), $redis->exists("{$key}_LOCK")], [1, 0]);
$_SESSION = [];
session_start();
expect($_SESSION['cart'], $cart);
session_destroy();
expect($redis->exists($key), 0);

echo "All checks passed\n";
