// The lab's services in Node. OTEL_SERVICE_NAME says which to be. They know nothing of their instrumentation.
const { existsSync } = require('node:fs');
const express = require('express');
const Redis = require('ioredis');
const { Pool } = require('pg');

const app = express();
const broken = (fault) => existsSync(`${process.env.FAULTS}/${fault}`);

// The log is the truth that the map is compared with.
async function logged(callee, work) {
  try {
    await work();
    console.log(`called ${callee} ok`);
  } catch (error) {
    console.log(`called ${callee} failed`);
    throw error;
  }
}

function get(callee, url) {
  return logged(callee, async () => {
    const response = await fetch(url, { signal: AbortSignal.timeout(20000) });
    await response.text();
    if (!response.ok) throw new Error(`status ${response.status}`);
  });
}

function database() {
  const pool = new Pool({ host: 'data.corp.test', user: 'shop', database: 'postgres' });
  pool.on('error', () => {}); // an idle connection to a server that has stopped
  return (text) => logged('postgresql', () => pool.query(text));
}

function route(path, work) {
  app.get(path, (request, response) => work().then(() => response.send('done'), () => response.sendStatus(500)));
}

async function retried(work, tries = 3) {
  try {
    await work();
  } catch (error) {
    if (tries === 1) throw error;
    await retried(work, tries - 1);
  }
}

const services = {
  frontend() {
    route('/browse', () => get('stock', 'http://app2.corp.test:3004/level'));
    route('/basket', () => get('cart', 'http://127.0.0.1:3002/items'));
    route('/buy', () => get('checkout', 'http://app1.corp.test:3005/order'));
    route('/return', () => get('checkout', 'http://app1.corp.test:3005/refund'));
  },
  cart() {
    const redis = new Redis({ host: 'data.corp.test', enableReadyCheck: false, disableClientInfo: true });
    redis.on('error', () => {}); // it connects again by itself
    route('/items', () => logged('redis-server', () => redis.get('items')));
  },
  stock() {
    const query = database();
    route('/level', () => query(broken('slow-stock') ? 'SELECT pg_sleep(1.5)' : 'SELECT 1'));
  },
  checkout() {
    const query = database();
    route('/order', async () => {
      await get('cart', 'http://127.0.0.1:3002/items');
      await query('SELECT 1');
      await retried(() => get('payments', 'http://lb.corp.test:9000/charge'));
    });
    route('/refund', () => (broken('refund') ? Promise.reject(new Error('no refund')) : query('SELECT 2')));
  },
};

services[process.env.OTEL_SERVICE_NAME]();
app.listen(Number(process.env.PORT), () => console.log('listening'));
